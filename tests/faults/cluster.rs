//! The processes under test, and what is done to them.

use std::thread::sleep;
use std::time::Duration;

use hongbao::sandbox::Size;

use crate::load::Meter;
use crate::support::{CommitFault, Daemon, Database, PrivateMysql, Proxy, Setup, Signal};

pub const DAEMONS: usize = 2;
const PEERS: &str = "HONGBAO_PEERS";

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
}

pub const FAULTS: [Fault; 9] = [
    Fault::KillDaemon,
    Fault::StopDaemon,
    Fault::KillMysql,
    Fault::StopMysql,
    Fault::KillMemcached,
    Fault::StopMemcached,
    Fault::CutBeforeCommit,
    Fault::CutAfterCommit,
    Fault::ReadOnly,
];

/// A cut takes the next transaction of each kind: claims, settlement and keyed requests.
const TRANSACTIONS: [&str; 3] = ["INTO outbox", "INTO entries", "INTO orders"];

pub struct Cluster {
    pub daemons: [Daemon; DAEMONS],
    proxy: Proxy,
    mysql: PrivateMysql,
}

impl Cluster {
    pub fn start(is_full_run: bool) -> Self {
        let mysql =
            PrivateMysql::start_sized(if is_full_run { Size::Standard } else { Size::Small }, &[]);
        let (setup, proxy) = Setup::on(Database::on(&mysql)).proxied();
        let mut cluster = Self { daemons: [setup.start(), setup.serve()], proxy, mysql };
        cluster.restart_daemon(0);
        cluster
    }

    /// Each restart turns forwarding on or off, so the daemons go through agreeing on an envelope's
    /// home, disagreeing, and both serving it.
    fn restart_daemon(&mut self, number: usize) {
        let peers = self.daemons.each_ref().map(Daemon::binary_address).join(",");
        let daemon = &mut self.daemons[number];
        daemon.setup = match daemon.setup.variable(PEERS) {
            Some(_) => daemon.setup.clone().without_env(PEERS),
            None => daemon.setup.clone().env(PEERS, peers),
        };
        daemon.restart();
    }

    pub fn db(&self) -> &Database {
        self.daemons[0].db()
    }

    /// Causes the fault and then mends it. False if it found no claim in flight, so that it does not count.
    pub fn inflict(&mut self, fault: Fault, outage: Duration, meter: &Meter) -> bool {
        let target = rand::random_range(0..DAEMONS);
        let Self { daemons, mysql, .. } = self;
        let daemon = &mut daemons[target];
        let has_landed = match fault {
            Fault::KillDaemon => meter.amid_claims(target, || daemon.signal(Signal::KILL)),
            Fault::StopDaemon => meter.amid_claims(target, || daemon.signal(Signal::STOP)),
            Fault::KillMysql => meter.amid_claims(target, || mysql.signal(Signal::KILL)),
            Fault::StopMysql => meter.amid_claims(target, || mysql.signal(Signal::STOP)),
            Fault::KillMemcached => {
                meter.amid_claims(target, || daemon.setup.memcached().signal(Signal::KILL))
            }
            Fault::StopMemcached => {
                meter.amid_claims(target, || daemon.setup.memcached().signal(Signal::STOP))
            }
            Fault::ReadOnly => meter.amid_claims(target, || mysql.set_read_only(true)),
            Fault::CutBeforeCommit => return self.cut(CommitFault::CutBefore),
            Fault::CutAfterCommit => return self.cut(CommitFault::CutAfter),
        };
        sleep(outage);
        match fault {
            Fault::KillDaemon => self.restart_daemon(target),
            Fault::StopDaemon => daemon.signal(Signal::CONT),
            Fault::KillMysql => mysql.restart().unwrap(),
            Fault::StopMysql => mysql.signal(Signal::CONT),
            Fault::KillMemcached => daemon.setup.memcached().restart().unwrap(),
            Fault::StopMemcached => daemon.setup.memcached().signal(Signal::CONT),
            Fault::ReadOnly => mysql.set_read_only(false),
            Fault::CutBeforeCommit | Fault::CutAfterCommit => {
                unreachable!("a cut needs no mending")
            }
        }
        assert!(self.daemons.iter_mut().all(Daemon::is_running), "a daemon died of {fault:?}");
        has_landed
    }

    fn cut(&self, fault: CommitFault) -> bool {
        let traps = TRANSACTIONS.map(|needle| self.proxy.at_commit(needle, fault));
        traps.iter().for_each(|trap| trap.await_sprung());
        true
    }
}
