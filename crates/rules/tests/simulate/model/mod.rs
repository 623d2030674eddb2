//! The judge. It sees each request reach a shard, each commit, and each answer leave, and holds
//! them against the rules in the plainest way, with no help from the engine or the ledger.

mod amendments;
mod books;
mod coupons;
mod envelope;
mod envelope_answers;
mod finishes;
mod notes;
mod sale;
mod sale_answers;
mod terms;
mod wishes;

use std::collections::{BTreeMap, BTreeSet};

use hongbao_rules::{
    engine::LogRequest,
    format::{Record, Row},
    ledger::AmendmentRow,
};
use hongbao_types::{Amount, Document, Id, LogId, ReleaseRate, Reply, Time};

pub use self::books::Snapshot;
use self::{books::Books, envelope::Envelope, sale::Sale};
use crate::{faults::SKEW_MS_MAX, ledger::Ledger};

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

/// How many a `release_per_sec` has let out. `stamps` has the time of each freeze and each thaw.
fn released(per_sec: Option<ReleaseRate>, start: Time, stamps: &[Time], at: Time) -> u64 {
    let frozen_ms = |[from, to]: &[Time; 2]| (to.0 - from.0.max(start.0)).max(0);
    let frozen_ms: i64 = stamps.as_chunks().0.iter().map(frozen_ms).sum();
    let secs = (at.0 - start.0 - frozen_ms).max(0).cast_unsigned() / 1_000 + 1;
    per_sec.map_or(u64::MAX, |rate| (rate.millionths() * secs).div_ceil(ReleaseRate::ONE))
}

/// First come, first served, as far as it can be seen: among the requests to one daemon.
#[derive(Default)]
struct Turns {
    last_served: BTreeMap<(u32, LogId), u32>,
    called_new: BTreeSet<(LogId, u32)>,
}

impl Turns {
    fn check(&self, asked: &Asked) -> Verdict {
        let last = self.last_served.get(&(asked.life, asked.request.log));
        rule(last < Some(&asked.turn), "a later request was served first")
    }

    /// The request was told that the share or order at this position is new.
    fn serve(&mut self, asked: &Asked, position: u32) -> Verdict {
        self.check(asked)?;
        self.last_served.insert((asked.life, asked.request.log), asked.turn);
        rule(self.called_new.insert((asked.request.log, position)), "it was called new twice")
    }
}

#[derive(Default)]
pub struct Model {
    pub books: Books,
    envelopes: BTreeMap<Id, Envelope>,
    sales: BTreeMap<Id, Sale>,
}

impl Model {
    pub fn asked(&mut self, asked: &Asked) {
        let id = asked.request.log.id();
        self.envelopes.entry(id).and_modify(|envelope| envelope.asked(asked));
        self.sales.entry(id).and_modify(|sale| sale.asked(asked));
    }

    pub fn committed(&mut self, log: LogId, records: &[Record], row: Row, now: Time) {
        let verdict = match records {
            [Record::Sale(terms)] => {
                let sale = self.sales.entry(log.id()).or_insert(Sale::new(log.id(), terms));
                sale.committed(records, row, now, &mut self.books)
            }
            _ => match self.sales.get_mut(&log.id()) {
                Some(sale) => sale.committed(records, row, now, &mut self.books),
                None => self.envelopes_committed(log, records, row, now),
            },
        };
        if let Err(broken) = verdict {
            panic!("{broken}: at {now}, {log} stored {records:?} and {row:?}");
        }
    }

    /// The log is that of one envelope, or of a bundle with an id for each seat.
    fn envelopes_committed(
        &mut self,
        log: LogId,
        records: &[Record],
        row: Row,
        now: Time,
    ) -> Verdict {
        let first = log.id();
        for (seat, record) in records.iter().map(Record::unseated) {
            let id = Id::from_bits(first.bits() + u64::from(seat)).ok_or("a seat with no id")?;
            if let Record::Envelope { terms, .. } = record {
                self.envelopes.entry(id).or_insert_with(|| Envelope::new(id, terms));
            }
            let envelope =
                self.envelopes.get_mut(&id).ok_or("a log does not begin with its terms")?;
            envelope.committed(log.part(), record, now, &mut self.books)?;
        }
        let seats =
            self.envelopes.range(first..).take_while(|(id, _)| id.bits() < first.bits() + 64);
        let left = seats.map(|(_, envelope)| envelope.left(log.part()));
        let left = left.fold((0, 0), |sum, left| (sum.0 + left.0, sum.1 + left.1));
        // Top-ups can take a bundle beyond the largest amount, and its row stops there.
        let left = (left.0.min(Amount::MAX.signed()), left.1);
        rule(
            left == (row.amount.signed(), row.count.cast_signed()),
            "the row disagrees with the pages",
        )
    }

    pub fn answered(&mut self, asked: &Asked, reply: &Reply, now: Time) {
        let id = asked.request.log.id();
        let verdict = match (self.envelopes.get_mut(&id), self.sales.get_mut(&id)) {
            (Some(envelope), _) => envelope.answered(asked, reply, now, &mut self.books),
            (_, Some(sale)) => sale.answered(asked, reply, now),
            _ => Err("an id was given out before its log was stored"),
        };
        if let Err(broken) = verdict {
            panic!("{broken}: at {now}, {asked:?} got {reply:?}");
        }
    }

    /// The ledger is storing these amendments' final answers.
    pub fn finished(&mut self, answered: &[(AmendmentRow, Document)], now: Time) {
        for (row, _) in answered {
            let envelope = self.envelopes.get_mut(&row.envelope).expect("it was asked");
            let verdict = envelope.finished(row.amendment.number, now);
            verdict.unwrap_or_else(|broken| panic!("{broken}: at {now}, {row:?}"));
        }
    }

    /// Once everything has closed and settled.
    pub fn check_end(&self, ledger: &Ledger) {
        let envelopes = self.envelopes.iter().map(|(id, envelope)| (id, envelope.check_end()));
        for (id, verdict) in envelopes.chain(self.sales.iter().map(|(id, it)| (id, it.check_end())))
        {
            verdict.unwrap_or_else(|broken| panic!("{broken}: {id}"));
        }
        assert!(self.books.sent.keys().eq(self.envelopes.keys()), "a payment made no envelope");
        self.books.amendments.check_end();
        self.books.check_end(ledger);
        self.check_notes(ledger);
        self.books.coupons.check_end(&ledger.coupons.by_id);
    }
}
