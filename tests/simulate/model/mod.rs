//! The judge. It sees each request reach a shard, each commit, and each answer leave, and holds
//! them against the rules in the plainest way, with no help from the engine or the ledger.

mod answers;
mod books;
mod envelope;

use std::collections::BTreeMap;

use hongbao::domain::{Id, LogId, LogRequest, Record, Reply, Row, Time, UserId, Wallet};

use self::{books::Books, envelope::Envelope};
use crate::faults::SKEW_MS_MAX;

/// What a check found wrong.
type Verdict = Result<(), &'static str>;

fn rule(holds: bool, broken: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(broken) }
}

/// A request, as it reached a shard.
#[derive(Debug)]
pub struct Asked {
    pub request: LogRequest,
    /// Which life of which daemon it reached.
    pub life: u32,
    /// Its place in the order of arrival.
    pub turn: u32,
    pub at: Time,
}

impl Asked {
    /// An answer may overlook what could still change, if that was committed after this.
    fn horizon(&self) -> Time {
        Time(self.at.0 - 1_000)
    }

    /// The least that the daemon's clock can have shown.
    fn earliest(&self) -> Time {
        Time(self.at.0 - SKEW_MS_MAX)
    }
}

/// The most that any daemon's clock can have shown.
fn latest(now: Time) -> Time {
    Time(now.0 + SKEW_MS_MAX)
}

#[derive(Default)]
pub struct Model {
    pub books: Books,
    envelopes: BTreeMap<Id, Envelope>,
}

impl Model {
    pub fn asked(&mut self, asked: &Asked) {
        if let Some(envelope) = self.envelopes.get_mut(&asked.request.log.id()) {
            envelope.asked(asked);
        }
    }

    pub fn committed(&mut self, log: LogId, records: &[Record], row: Row, now: Time) {
        if let [Record::Envelope { terms, .. }] = records {
            self.envelopes.entry(log.id()).or_insert_with(|| Envelope::new(log.id(), terms));
        }
        let envelope = self.envelopes.get_mut(&log.id()).expect("a log begins with its terms");
        if let Err(broken) = envelope.committed(log.part(), records, row, now, &mut self.books) {
            panic!("{broken}: at {now}, {log} stored {records:?} and {row:?}");
        }
    }

    pub fn answered(&mut self, asked: &Asked, reply: &Reply, now: Time) {
        let envelope = self.envelopes.get_mut(&asked.request.log.id());
        let envelope = envelope.expect("a send is answered only once its envelope is stored");
        if let Err(broken) = envelope.answered(asked, reply, now) {
            panic!("{broken}: at {now}, {asked:?} got {reply:?}");
        }
    }

    /// Once everything has closed and settled.
    pub fn check_end(&self, wallets: &BTreeMap<UserId, Wallet>) {
        for (id, envelope) in &self.envelopes {
            envelope.check_end().unwrap_or_else(|broken| panic!("{broken}: envelope {id}"));
        }
        assert!(self.books.sent.keys().eq(self.envelopes.keys()), "a payment made no envelope");
        self.books.check_end(wallets);
    }
}
