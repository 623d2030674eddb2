//! Gathers the requests whose home is another daemon, as the frames that will carry them.

use std::sync::Arc;

use bytes::BytesMut;

use crate::{
    bus::{Bus, ToBackend},
    domain::{Homes, Id, Ticket},
};

#[derive(Default)]
pub struct Forwards {
    homes: Arc<Homes>,
    /// For each peer, tickets and their frames in the same order.
    batches: Vec<(Vec<Ticket>, BytesMut)>,
}

impl Forwards {
    /// The peer that should serve this id, unless that is this daemon.
    pub fn home(&self, id: Id) -> Option<usize> {
        self.homes.remote(id)
    }

    /// `put` writes one frame, or returns `false` having written nothing.
    pub fn push(
        &mut self,
        peer: usize,
        ticket: Ticket,
        put: impl FnOnce(&mut BytesMut) -> bool,
    ) -> bool {
        let (tickets, frames) = &mut self.batches[peer];
        let is_put = put(frames);
        tickets.extend(is_put.then_some(ticket));
        is_put
    }

    /// Sends what has gathered, and takes up any change among the peers.
    pub fn flush(&mut self, bus: &Bus) {
        for (peer, batch) in
            self.batches.iter_mut().enumerate().filter(|(_, batch)| !batch.0.is_empty())
        {
            let (tickets, frames) = std::mem::take(batch);
            bus.to_backend(ToBackend::Forward { peer, tickets, frames: frames.freeze() });
        }
        let homes = bus.homes.load();
        if !Arc::ptr_eq(&homes, &self.homes) {
            self.batches.resize_with(homes.0.len(), Default::default);
            self.homes = Arc::clone(&homes);
        }
    }
}
