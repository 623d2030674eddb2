//! Runs the clients in the background, paces them, and counts what they hear.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use hongbao::{
    client::{Answer, Client, Error, Options},
    domain::Code,
};
use tokio::{runtime::Runtime, task::JoinHandle};

use crate::{
    cluster::Cluster,
    crowd::{self, CROWDS, Round},
    shop::{self, Sale},
    spender,
    support::{API_KEY, PATIENCE, Value, eventually, eventually_some},
};

const DAEMONS_MAX: usize = 3;

pub struct Load {
    pub meter: Arc<Meter>,
    crowds: Vec<JoinHandle<Vec<Round>>>,
    shop: JoinHandle<Vec<Sale>>,
    spenders: JoinHandle<HashMap<String, u64>>,
    runtime: Runtime,
}

/// All that the clients were told.
pub struct Heard {
    pub rounds: Vec<Round>,
    pub sales: Vec<Sale>,
    pub withdrawn: HashMap<String, u64>,
}

#[derive(Clone)]
pub struct Clients {
    /// One for each daemon. They try nothing twice, so that every answer is seen.
    pub direct: Vec<Client>,
    /// Repeats a call, at any daemon, until it has a final answer.
    pub persistent: Client,
    pub meter: Arc<Meter>,
}

#[derive(Default)]
pub struct Meter {
    daemons: usize,
    shares: AtomicU64,
    busy: AtomicU64,
    unknown: AtomicU64,
    sent: [AtomicU64; DAEMONS_MAX],
    answered: [AtomicU64; DAEMONS_MAX],
    /// Past this many shares the crowds slow to a trickle, so that the claims spread over all the faults.
    shares_allowed: AtomicU64,
    /// Counts recoveries.
    epoch: AtomicU64,
    /// For each crowd and daemon, the epoch in which its latest served claim was sent.
    served_in: [[AtomicU64; DAEMONS_MAX]; CROWDS.len()],
    is_over: AtomicBool,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub shares: u64,
    pub busy: u64,
    pub unknown: u64,
}

impl Load {
    pub fn start(cluster: &Cluster) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let addresses = cluster.addresses();
        let once = Options { retries: false, ..Options::default() };
        let direct = |address: &&str| Client::with_options([*address], API_KEY, once.clone());
        let clients = Clients {
            meter: Arc::new(Meter { daemons: addresses.len(), ..Meter::default() }),
            direct: addresses.iter().map(direct).collect(),
            persistent: Client::with_options(
                addresses,
                API_KEY,
                Options { timeout: PATIENCE, ..Options::default() },
            ),
        };
        let crowds = (0..CROWDS.len())
            .map(|crowd| runtime.spawn(crowd::run(crowd, clients.clone())))
            .collect();
        let shop = runtime.spawn(shop::run(clients.clone()));
        let spenders = runtime.spawn(spender::run(clients.clone()));
        Self { meter: clients.meter, crowds, shop, spenders, runtime }
    }

    pub fn stop(self) -> Heard {
        self.meter.is_over.store(true, SeqCst);
        let rounds = self
            .crowds
            .into_iter()
            .flat_map(|crowd| self.runtime.block_on(crowd).unwrap())
            .collect();
        let withdrawn = self.runtime.block_on(self.spenders).unwrap();
        Heard { rounds, sales: self.runtime.block_on(self.shop).unwrap(), withdrawn }
    }
}

impl Clients {
    /// A keyed call that must succeed in the end.
    pub async fn create(&self, path: &str, body: Value) -> Value {
        self.persistent
            .post(path, &body, None)
            .await
            .unwrap_or_else(|error| panic!("{path} {body}: {error}"))
            .value
    }
}

impl Meter {
    /// Counts one claim and its answer.
    pub async fn watch<T>(
        &self,
        (crowd, daemon): (usize, usize),
        claim: impl Future<Output = Result<Answer<T>, Error>>,
    ) -> Result<Answer<T>, Error> {
        let epoch = self.epoch.load(SeqCst);
        self.sent[daemon].fetch_add(1, SeqCst);
        let answer = claim.await;
        self.answered[daemon].fetch_add(1, SeqCst);
        match &answer {
            Ok(Answer { replayed: false, .. }) => {
                self.shares.fetch_add(1, SeqCst);
                self.served_in[crowd][daemon].fetch_max(epoch, SeqCst);
            }
            // On a slow machine, a short-lived envelope may end before any claim reaches it.
            Err(Error { code: Code::Expired, .. }) => {
                self.served_in[crowd][daemon].fetch_max(epoch, SeqCst);
            }
            Err(Error { code: Code::Busy, .. }) => _ = self.busy.fetch_add(1, SeqCst),
            Err(Error { code: Code::Unknown, .. }) => _ = self.unknown.fetch_add(1, SeqCst),
            _ => {}
        }
        answer
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(SeqCst)
    }

    pub fn is_ahead(&self) -> bool {
        self.shares.load(SeqCst) >= self.shares_allowed.load(SeqCst)
    }

    pub fn allow_until(&self, shares: u64) {
        self.shares_allowed.store(shares, SeqCst);
    }

    pub fn tally(&self) -> Tally {
        Tally {
            shares: self.shares.load(SeqCst),
            busy: self.busy.load(SeqCst),
            unknown: self.unknown.load(SeqCst),
        }
    }

    pub fn await_shares(&self, shares: u64) {
        eventually("more shares", || self.shares.load(SeqCst) >= shares);
    }

    /// Waits until every crowd has had a new share, or `expired`, from every daemon, for a claim sent
    /// from now on. Returns the crowds and daemons that were last.
    pub fn await_resumption(&self) -> Vec<(usize, usize)> {
        let epoch = self.epoch.fetch_add(1, SeqCst) + 1;
        let pairs = |crowd| (0..self.daemons).map(move |daemon| (crowd, daemon));
        let mut waiting: Vec<_> = (0..CROWDS.len()).flat_map(pairs).collect();
        eventually_some("claims to resume", || {
            let last = waiting.clone();
            waiting.retain(|&(crowd, daemon)| self.served_in[crowd][daemon].load(SeqCst) != epoch);
            waiting.is_empty().then_some(last)
        })
    }

    /// Strikes once claims are in flight at `daemon`. True if some were still unanswered when it had struck.
    pub fn amid_claims(&self, daemon: usize, strike: impl FnOnce()) -> bool {
        let (sent, answered) = (&self.sent[daemon], &self.answered[daemon]);
        let deadline = Instant::now() + PATIENCE;
        while sent.load(SeqCst) <= answered.load(SeqCst) {
            assert!(Instant::now() < deadline, "the clients have stopped");
            std::thread::sleep(Duration::from_micros(200));
        }
        let sent_before = sent.load(SeqCst);
        strike();
        answered.load(SeqCst) < sent_before
    }
}
