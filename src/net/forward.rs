//! Gathers the requests whose home is another daemon, as the frames that will carry them.

use std::{borrow::Cow, sync::Arc};

use bytes::BytesMut;
use hongbao_protocol::{
    call::Call,
    frame::{self, kind},
};
use hongbao_rules::engine::{Command, LogRequest, Ticket};
use hongbao_types::Operation;

use crate::{
    bus::{Bus, ToTasks, Work},
    homes::Homes,
};

#[derive(Default)]
pub struct Forwards {
    homes: Arc<Homes>,
    /// For each peer, tickets and their frames in the same order.
    batches: Vec<(Vec<Ticket>, BytesMut)>,
}

impl Forwards {
    /// Returns `false` if this daemon must do the work itself. `call` is given when the work is a
    /// whole call, which can then be forwarded as it is.
    pub fn push(
        &mut self,
        ticket: Ticket,
        work: &Work,
        call: Option<&Call>,
        key_name: &str,
    ) -> bool {
        let Some(peer) = work.home().and_then(|id| self.homes.remote(id)) else { return false };
        let (tickets, out) = &mut self.batches[peer];
        let is_put = matches!(work, Work::Log(request) if put_fixed(out, request))
            || call.is_some_and(|call| {
                let target = &target_for_peer(call.target, ticket.stamp.operation, key_name);
                frame::put_call(out, 0, &Call { target, ..call.clone() }).is_ok()
            });
        tickets.extend(is_put.then_some(ticket));
        is_put
    }

    /// Sends the collected requests, and starts to use the newest list of peers.
    pub fn flush(&mut self, bus: &Bus) {
        for (peer, batch) in
            self.batches.iter_mut().enumerate().filter(|(_, batch)| !batch.0.is_empty())
        {
            let (tickets, frames) = std::mem::take(batch);
            bus.to_tasks(ToTasks::Forward { peer, tickets, frames: frames.freeze() });
        }
        let homes = bus.homes.load();
        if !Arc::ptr_eq(&homes, &self.homes) {
            self.batches.resize_with(homes.0.len(), Default::default);
            self.homes = Arc::clone(&homes);
        }
    }
}

/// An amendment records who asked for it, so the key's name travels in front of its target.
pub fn target_for_peer<'a>(target: &'a str, operation: Operation, key_name: &str) -> Cow<'a, str> {
    match operation {
        Operation::Amend => format!("#{key_name}#{target}").into(),
        _ => target.into(),
    }
}

/// The inverse of [`target_for_peer`]: the key's name and the target, if it has a name.
pub(super) fn split_peer_target(target: &str) -> Option<(&str, &str)> {
    target.strip_prefix('#')?.rsplit_once('#')
}

/// `false`, with nothing written, for a command that has no frame of its own.
fn put_fixed(out: &mut BytesMut, LogRequest { log, command }: &LogRequest) -> bool {
    match command {
        Command::Claim(claim) => frame::put_claim(out, 0, kind::CLAIM, log.id(), claim),
        Command::Peek(claim) => frame::put_claim(out, 0, kind::PEEK, log.id(), claim),
        Command::Purchase(purchase) => frame::put_order(out, 0, log.id(), purchase),
        _ => return false,
    }
    true
}
