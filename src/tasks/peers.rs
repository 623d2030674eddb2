//! Watches the other daemons, and forwards each request to the daemon that is its home.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use bytes::{Buf, Bytes};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use hongbao_client::{Connection, Tls};
use hongbao_protocol::{
    call::Call,
    frame::{self, Frame},
};
use hongbao_rules::engine::Ticket;
use hongbao_types::{Code, Id, Operation, Refusal, Reply};
use http::Method;
use serde::{Deserialize, Serialize};
use tokio::{sync::watch, task::AbortHandle, time::sleep};

use super::warn_sparingly;
use crate::{
    bus::Bus,
    config::Config,
    homes::{Homes, Liveness, Peer},
};

const HEARTBEAT_EVERY: Duration = Duration::from_millis(300);
/// A peer that is silent for this long is taken for dead or stalled.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_millis(1_500);
/// Longer than the home takes to answer by itself, even if that is `unknown`.
const FORWARD_TIMEOUT: Duration = Duration::from_secs(12);
/// Several connections spread the load over the peer's cores, and allow more requests in flight.
const GROUP_CONNECTIONS: usize = 4;
/// There are three groups of connections: see [`group`].
const CONNECTIONS: usize = 3 * GROUP_CONNECTIONS;

/// What a daemon tells its peers of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Introduction {
    /// A random name, by which a daemon finds out which address in the list is its own.
    pub daemon: String,
    pub memcached: String,
}

pub struct Peers {
    bus: Arc<Bus>,
    pub introduction: Introduction,
    /// For the next connection to any peer.
    tls: ArcSwap<Option<Tls>>,
    /// Each link, with the task that watches it.
    links: Mutex<Vec<(Arc<Link>, AbortHandle)>>,
}

struct Link {
    address: String,
    /// A bit for each SET that lists this peer as near it.
    beside: u64,
    state: watch::Sender<State>,
}

#[derive(Clone)]
struct State {
    liveness: Liveness,
    /// Empty unless the peer is up.
    connections: Vec<Connection>,
    /// Remembered while the peer is down, since its host's memcached may still be up.
    memcached: Option<Arc<str>>,
}

impl Peers {
    pub fn new(bus: Arc<Bus>, config: &Config) -> Self {
        let daemon = format!("{:016x}", rand::random::<u64>());
        let introduction = Introduction { daemon, memcached: config.memcached.clone() };
        Self { bus, introduction, tls: ArcSwap::default(), links: Mutex::default() }
    }

    /// Starts to watch the peers that the settings list, unless they are found by DNS.
    pub fn adopt(self: &Arc<Self>, config: &Config, tls: Option<Tls>) {
        let beside = |address: &String| {
            let sets =
                config.sets.iter().enumerate().filter(|(_, set)| set.peers.contains(address));
            sets.map(|(number, _)| 1 << number).sum()
        };
        let name = config.peers_dns.as_deref().and_then(|it| Some(it.rsplit_once(':')?.0));
        // A certificate cannot know the addresses that daemons will get, so it has their common name.
        let tls = match name {
            Some(name) => tls.map(|tls| tls.for_name(name)),
            None => tls,
        };
        self.tls.store(tls.into());
        if name.is_none() {
            self.replace(config.peers.iter().map(|address| (address.clone(), beside(address))));
        }
    }

    /// Watches these addresses, each with its [`Link::beside`], in place of those that were watched
    /// before. The link to one that stays is not touched.
    pub(super) fn replace(self: &Arc<Self>, peers: impl Iterator<Item = (String, u64)>) {
        let mut links = self.links.lock().expect("no holder panics");
        let mut old = std::mem::take(&mut *links);
        for (address, beside) in peers {
            let same =
                old.iter().position(|(link, _)| (&link.address, link.beside) == (&address, beside));
            links.push(same.map(|same| old.swap_remove(same)).unwrap_or_else(|| {
                let state =
                    State { liveness: Liveness::Down, connections: Vec::new(), memcached: None };
                let link = Arc::new(Link { address, beside, state: watch::Sender::new(state) });
                let watcher = tokio::spawn(self.clone().watch_peer(link.clone()));
                (link, watcher.abort_handle())
            }));
        }
        old.iter().for_each(|(_, watcher)| watcher.abort());
        drop(links);
        self.publish_homes();
    }

    fn publish_homes(&self) {
        let links = self.links.lock().expect("no holder panics");
        let peer =
            |link: &Link| Peer::new(&link.address, link.beside, link.state.borrow().liveness);
        let homes = Homes(links.iter().map(|(link, _)| peer(link)).collect());
        let down = homes.0.iter().filter(|peer| peer.liveness == Liveness::Down).count();
        metrics::gauge!("hongbao_peers").set(homes.0.len() as f64);
        metrics::gauge!("hongbao_peers_down").set(down as f64);
        self.bus.homes.store(homes.into());
    }

    /// The memcached on the host of an envelope's usual home daemon; `None` if that is this daemon.
    pub(super) fn memcached_of(&self, id: Id) -> Option<Arc<str>> {
        let link = self.link(self.bus.homes.load().usual(id)?)?;
        link.state.borrow().memcached.clone()
    }

    fn link(&self, peer: usize) -> Option<Arc<Link>> {
        self.links.lock().expect("no holder panics").get(peer).map(|(link, _)| link.clone())
    }

    async fn watch_peer(self: Arc<Self>, link: Arc<Link>) {
        loop {
            let tls = Option::clone(&self.tls.load());
            let Err(refusal) = self.follow(&link, tls.as_ref()).await else { return };
            let was = link.state.borrow().liveness;
            link.state.send_modify(|state| {
                (state.liveness, state.connections) = (Liveness::Down, Vec::new())
            });
            if was == Liveness::Up {
                tracing::warn!(peer = link.address, %refusal, "a peer is down");
                self.publish_homes();
            } else if !refusal.code.is_transient() {
                warn_sparingly!(peer = link.address, %refusal, "a peer refuses this daemon");
            }
            sleep(HEARTBEAT_EVERY).await;
        }
    }

    /// Keeps the connections open until the peer fails. Returns `Ok` if the peer is this daemon.
    async fn follow(&self, link: &Link, tls: Option<&Tls>) -> Result<(), Refusal> {
        let keys = || self.bus.access.load().keys.peer_keys().collect::<Vec<_>>();
        // Heartbeats have a connection to themselves, so a full window does not look like death.
        let (mut heartbeats, mut key) = link.open_with_any(keys(), tls).await?;
        let introduction = introduce(&heartbeats).await?;
        if introduction == self.introduction {
            link.state.send_modify(|state| state.liveness = Liveness::Myself);
            self.publish_homes();
            return Ok(());
        }
        let connections = link.open_all(&key, tls).await?;
        let memcached = Some(seen_from_here(&introduction.memcached, &link.address).into());
        link.state.send_replace(State { liveness: Liveness::Up, connections, memcached });
        self.publish_homes();
        tracing::info!(peer = link.address, "a peer is up");
        loop {
            sleep(HEARTBEAT_EVERY).await;
            // The connections move to the best key as soon as the peer knows it, because the next
            // step of a rotation withdraws the key that they were opened with.
            let best = keys().swap_remove(0);
            if key != best
                && let Ok(reopened) = link.open(&best, tls).await
            {
                let connections = link.open_all(&best, tls).await?;
                link.state.send_modify(|state| state.connections = connections);
                (heartbeats, key) = (reopened, best);
                tracing::info!(peer = link.address, "a peer knows the new secret");
            }
            introduce(&heartbeats).await?;
            for index in 0..CONNECTIONS {
                // The peer closes connections that idle.
                if link.state.borrow().connections[index].is_closed() {
                    let reopened = link.open(&key, tls).await?;
                    link.state.send_modify(|state| state.connections[index] = reopened);
                }
            }
        }
    }

    /// Queues one core's frames at once, so that they keep their order, and answers their tickets.
    pub fn forward(&self, peer: usize, tickets: Vec<Ticket>, mut frames: Bytes) {
        let core = usize::from(tickets[0].origin);
        let route = self.link(peer).and_then(|link| {
            let connections = link.state.borrow().connections.clone();
            (!connections.is_empty()).then(|| (link.state.subscribe(), connections))
        });
        let Some((mut state, connections)) = route else {
            return self.bus.reply(tickets.into_iter().map(|ticket| (ticket, Code::Busy.into())));
        };
        metrics::counter!("hongbao_forwarded_total").increment(tickets.len() as u64);
        let deadline = Instant::now() + FORWARD_TIMEOUT;
        let mut send = |index: usize| {
            let frame =
                Frame::first(&frames, usize::MAX).ok().flatten().expect("a frame for each ticket");
            let first = group(tickets[index].stamp.operation) * GROUP_CONNECTIONS;
            let pending =
                connections[first + core % GROUP_CONNECTIONS].send(deadline, |out, id| {
                    frame::put(out, id, frame.kind, &[frame.body]);
                    Ok(())
                });
            frames.advance(frame.size());
            pending.map(move |reply| match reply {
                // The peer refused this daemon's key, which is no fault of the caller's.
                Reply::Refused(refusal) if refusal.code == Code::Unauthorized => {
                    (index, Code::Busy.into())
                }
                reply => (index, reply),
            })
        };
        let pending: FuturesUnordered<_> = (0..tickets.len()).map(&mut send).collect();

        let bus = self.bus.clone();
        tokio::spawn(async move {
            let mut tickets: Vec<Option<Ticket>> = tickets.into_iter().map(Some).collect();
            let mut chunks = pending.ready_chunks(frame::WINDOW as usize);
            // Without `unconstrained`, tokio's budget would cut each chunk to a few dozen replies.
            while let Some(chunk) = tokio::select! {
                chunk = tokio::task::coop::unconstrained(chunks.next()) => chunk,
                () = until_down(&mut state) => None,
            } {
                let mut answered =
                    |(index, reply): (usize, Reply)| Some((tickets[index].take()?, reply));
                bus.reply(chunk.into_iter().filter_map(&mut answered));
            }
            // A stalled peer may still carry these out.
            bus.reply(tickets.into_iter().flatten().map(|ticket| (ticket, Code::Unknown.into())));
        });
    }
}

impl Link {
    async fn open(&self, key: &str, tls: Option<&Tls>) -> Result<Connection, Refusal> {
        Connection::open(&self.address, key, tls, HEARTBEAT_TIMEOUT).await
    }

    async fn open_all(&self, key: &str, tls: Option<&Tls>) -> Result<Vec<Connection>, Refusal> {
        futures_util::future::try_join_all((0..CONNECTIONS).map(|_| self.open(key, tls))).await
    }

    /// Also returns the first of the keys that the peer accepts.
    async fn open_with_any(
        &self,
        keys: Vec<String>,
        tls: Option<&Tls>,
    ) -> Result<(Connection, String), Refusal> {
        let mut refused = Code::Unauthorized.into();
        for key in keys {
            match self.open(&key, tls).await {
                Err(refusal) if refusal.code == Code::Unauthorized => refused = refusal,
                opened => return Ok((opened?, key)),
            }
        }
        Err(refused)
    }
}

/// A crowd fills the window of its connection, so calls that are never shed travel on others.
fn group(operation: Operation) -> usize {
    match operation {
        Operation::Claim | Operation::Peek | Operation::Order | Operation::List => 0,
        Operation::Read => 1,
        _ => 2,
    }
}

async fn until_down(state: &mut watch::Receiver<State>) {
    // An error means that the peer is no longer listed.
    let _ = state.wait_for(|state| state.liveness == Liveness::Down).await;
}

async fn introduce(connection: &Connection) -> Result<Introduction, Refusal> {
    let call =
        Call { method: Method::GET, target: "/v1/admin/daemon", idempotency_key: &[], body: &[] };
    match connection.call(Instant::now() + HEARTBEAT_TIMEOUT, &call).await {
        Reply::Document(document) => {
            serde_json::from_slice(&document.body).map_err(|_| Code::Busy.into())
        }
        Reply::Refused(refusal) => Err(refusal),
        _ => Err(Code::Unknown.into()),
    }
}

/// A loopback or wildcard address that a peer reports means that peer's host.
fn seen_from_here(memcached: &str, peer: &str) -> String {
    match (memcached.rsplit_once(':'), peer.rsplit_once(':')) {
        (
            Some(("127.0.0.1" | "localhost" | "[::1]" | "0.0.0.0" | "[::]", port)),
            Some((host, _)),
        ) => {
            format!("{host}:{port}")
        }
        _ => memcached.into(),
    }
}
