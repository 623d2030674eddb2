//! What is done to the processes and to the network.

use std::net::Ipv4Addr;
use std::thread::sleep;
use std::time::Duration;

use rand::seq::IndexedRandom;

use self::Fault::*;
use crate::cluster::{Cluster, Node, Store};
use crate::load::Meter;
use crate::network::{Harm, Path};
use crate::support::{CommitFault, PAGE_COMMIT, Signal};

const OUTAGE_BRIEF: Duration = Duration::from_millis(250);
/// TCP hides a brief outage of the network, so those last up to this: past the daemon's time-outs.
const OUTAGE_NETWORK_MAX: Duration = Duration::from_secs(4);
/// Also longer than the permits' leases.
const OUTAGE_LONG: Duration = Duration::from_secs(7);
/// Each way, so that some round trips outlast the time-outs and commits arrive after their sender gave up.
const DELAYS_MS: [u64; 4] = [20, 200, 1_000, 4_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillDaemon,
    StopDaemon,
    KillMysql,
    StopMysql,
    KillMemcached,
    StopMemcached,
    CutBeforeCommit,
    CutAfterCommit,
    ReadOnly,
    /// From every other server. Its clients still reach it.
    IsolateDaemon,
    /// From every daemon.
    IsolateMysql,
    /// One daemon from the others, so that each side takes over the other's envelopes.
    SplitPeers,
    /// One daemon from one database, while its peers still forward to it.
    SplitLink,
    OneWayLoss,
    PacketLoss,
    Delay,
}

const OF_PROCESSES: [Fault; 9] = [
    KillDaemon,
    StopDaemon,
    KillMysql,
    StopMysql,
    KillMemcached,
    StopMemcached,
    CutBeforeCommit,
    CutAfterCommit,
    ReadOnly,
];
const PARTITIONS: [Fault; 4] = [IsolateDaemon, IsolateMysql, SplitPeers, SplitLink];
/// Each falls on the links that one of the partitions would cut.
const OF_LINKS: [Fault; 3] = [OneWayLoss, PacketLoss, Delay];

impl Cluster {
    pub fn faults(&self) -> Vec<Fault> {
        match self.network {
            Some(_) => [&OF_PROCESSES[..], &PARTITIONS, &OF_LINKS].concat(),
            None => OF_PROCESSES.into(),
        }
    }

    /// Causes the fault and then mends it. False if it found no claim in flight, so that it does not count.
    pub fn inflict(&mut self, fault: Fault, is_long: bool, meter: &Meter) -> bool {
        let target = rand::random_range(0..self.nodes.len());
        let store = rand::random_range(0..self.stores.len());
        let outage = |usual| if is_long { OUTAGE_LONG } else { usual };
        let has_landed = match fault {
            CutBeforeCommit => self.cut(CommitFault::CutBefore),
            CutAfterCommit => self.cut(CommitFault::CutAfter),
            _ if OF_PROCESSES.contains(&fault) => {
                let has_landed = meter.amid_claims(target, || self.strike(fault, target, store));
                sleep(outage(OUTAGE_BRIEF));
                self.mend(fault, target, store);
                has_landed
            }
            _ => {
                let network = self.network.as_ref().expect("only a network has such faults");
                let (paths, harm) = self.harm(fault, target, store);
                let has_landed = meter.amid_claims(target, || network.harm(paths, harm));
                sleep(outage(rand::random_range(OUTAGE_BRIEF..OUTAGE_NETWORK_MAX)));
                network.mend() > 0 && has_landed
            }
        };
        let is_running = |node: &mut Node| node.daemon.is_running();
        assert!(self.nodes.iter_mut().all(is_running), "a daemon died of {fault:?}");
        has_landed
    }

    fn strike(&mut self, fault: Fault, target: usize, store: usize) {
        let (daemon, Store { mysql, host, .. }) =
            (&mut self.nodes[target].daemon, &mut self.stores[store]);
        match fault {
            KillDaemon => daemon.signal(Signal::KILL),
            StopDaemon => daemon.signal(Signal::STOP),
            KillMysql => mysql.signal(Signal::KILL),
            StopMysql => mysql.signal(Signal::STOP),
            KillMemcached => daemon.setup.memcached().signal(Signal::KILL),
            StopMemcached => daemon.setup.memcached().signal(Signal::STOP),
            ReadOnly => host.enter(|| mysql.set_read_only(true)),
            _ => unreachable!("{fault:?} strikes no process"),
        }
    }

    fn mend(&mut self, fault: Fault, target: usize, store: usize) {
        let Node { daemon, host } = &mut self.nodes[target];
        let Store { mysql, host: mysql_host, .. } = &mut self.stores[store];
        match fault {
            KillDaemon => self.restart_daemon(target),
            StopDaemon => daemon.signal(Signal::CONT),
            KillMysql => mysql_host.enter(|| mysql.restart()).unwrap(),
            StopMysql => mysql.signal(Signal::CONT),
            KillMemcached => host.enter(|| daemon.setup.memcached().restart()).unwrap(),
            StopMemcached => daemon.setup.memcached().signal(Signal::CONT),
            ReadOnly => mysql_host.enter(|| mysql.set_read_only(false)),
            _ => unreachable!("{fault:?} strikes no process"),
        }
    }

    /// Takes the next transaction of each kind: claims, settlement, folding and keyed requests.
    fn cut(&self, fault: CommitFault) -> bool {
        let (set, ledger) = (self.sets().choose(&mut rand::rng()).unwrap(), self.ledger());
        let traps = [
            (set, PAGE_COMMIT),
            (ledger, "INTO posted"),
            (ledger, "INTO entry_rows"),
            (ledger, "INTO orders"),
        ]
        .map(|(store, needle)| store.proxy.at_commit(needle, fault));
        traps.iter().for_each(|trap| trap.await_sprung());
        true
    }

    /// The clients' links are spared, so that every answer is heard and judged.
    fn harm(&self, fault: Fault, target: usize, store: usize) -> (Vec<Path>, Harm) {
        let rng = &mut rand::rng();
        let daemons: Vec<Ipv4Addr> = self.nodes.iter().map(|node| node.host.ip).collect();
        let stores: Vec<Ipv4Addr> = self.stores.iter().map(|store| store.host.ip).collect();
        let partition = PARTITIONS.iter().find(|&&it| it == fault).or(PARTITIONS.choose(rng));
        let (one, others) = match partition {
            Some(IsolateDaemon) => (daemons[target], [daemons, stores].concat()),
            Some(IsolateMysql) => (stores[store], daemons),
            Some(SplitPeers) => (daemons[target], daemons),
            _ => (daemons[target], vec![stores[store]]),
        };
        let ways: [Vec<Path>; 2] = [
            others.iter().map(|&other| (one, other)).collect(),
            others.iter().map(|&other| (other, one)).collect(),
        ];
        match fault {
            OneWayLoss => (ways.choose(rng).unwrap().clone(), Harm::Lose(1.0)),
            PacketLoss => (ways.concat(), Harm::Lose(rand::random_range(0.05..0.5))),
            Delay => {
                let delay = Duration::from_millis(*DELAYS_MS.choose(rng).unwrap());
                (ways.concat(), Harm::Delay(delay))
            }
            _ => (ways.concat(), Harm::Lose(1.0)),
        }
    }
}
