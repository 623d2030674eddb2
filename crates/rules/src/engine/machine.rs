//! The interface between a log and the state machine that has its rules.

use hongbao_types::{Controls, Id, Kind, LogId, Pool, Reply, Terms, Time};
use rand::rngs::StdRng;

use super::{Command, cache::MemoryGate};
use crate::{
    envelope::{Envelope, bundle::Bundle},
    format::{BadPage, Keyring, Page, Record, Row},
    sale::Sale,
};

/// The rules of one kind of log. It holds committed state, and on top of it the effects of the one
/// page that is being drafted or is in flight.
pub trait Machine: Send {
    /// How many envelopes or sales it holds. Every command is for one of these seats.
    fn seats(&self) -> u8 {
        1
    }

    /// The log treats an earlier time as this one, since its clock may be behind the sender's.
    fn created_at(&self) -> Time;

    /// Answers a command, and drafts and applies the records that the answer needs.
    fn decide(&mut self, command: &Command, cx: &mut MachineContext) -> Verdict;

    /// An answer that no pending page can change, so that the command need not be queued.
    fn answer_early(
        &self,
        _seat: u8,
        _: &Command,
        _: Time,
        _has_fresh_terms: bool,
    ) -> Option<Reply> {
        None
    }

    /// Applies a record, whether it was just decided or is being read back.
    fn apply(&mut self, record: &Record) -> Result<(), BadPage>;

    /// Marks everything applied so far as stored.
    fn commit(&mut self);

    /// Undoes everything applied since the last `commit`.
    fn roll_back(&mut self);

    /// Frees the memory that only `decide` needs. `apply` and `row` still work afterwards.
    fn forget(&mut self) {}

    fn row(&self) -> Row;

    /// Roughly the memory that it holds.
    fn bytes(&self) -> usize;
}

/// Makes the machine that a log's page 0 describes.
pub(crate) fn open(page: &Page, records: &[Record]) -> Result<Box<dyn Machine>, BadPage> {
    let envelope = |log: LogId, record: &Record| match record {
        Record::Envelope { terms, pool } if is_valid_pool(pool, terms) => {
            Ok(Envelope::new(log, terms.clone(), pool.clone(), page.key_id))
        }
        _ => Err(BadPage::Rules),
    };
    match records {
        [Record::Sale(terms)] => Ok(Box::new(Sale::new(page.log.id(), terms.clone()))),
        [Record::Seated(..), ..] if is_bundle(page.log, records) => {
            let seats = records.iter().map(Record::unseated);
            let envelopes = seats.map(|(seat, record)| envelope(page.log.at_seat(seat), record));
            Ok(Box::new(Bundle::new(envelopes.collect::<Result<_, _>>()?)))
        }
        [record] => Ok(Box::new(envelope(page.log, record)?)),
        _ => Err(BadPage::Rules),
    }
}

/// Whether the records are one-part envelopes, in the order of their seats, whose sums fit one row.
fn is_bundle(log: LogId, records: &[Record]) -> bool {
    let is_in_place = |(place, record): (usize, &Record)| {
        matches!(record.unseated(), (seat, Record::Envelope { terms, .. })
            if usize::from(seat) == place && seat < Id::SEATS_MAX && terms.parts == 1)
    };
    log.id().kind() == Kind::Envelope
        && records.iter().enumerate().all(is_in_place)
        && Row::first(records).is_some()
}

/// Whether the counts are small enough to compute with, and the pool is within the terms.
fn is_valid_pool(pool: &Pool, terms: &Terms) -> bool {
    let whole = Pool::whole(terms);
    let is_countable = |&count: &u64| u32::try_from(count).is_ok();
    is_countable(&whole.count)
        && whole.tiers.iter().all(is_countable)
        && whole.without(pool).is_some()
}

/// A machine's reply to a command, and when that reply may be sent.
pub enum Verdict {
    /// At once: it rests on committed facts that cannot be undone.
    Immediate(Reply),
    /// When the page being drafted has committed. Without such a page, once the state is known to
    /// have matched the database within the last second.
    IfRecent(Reply),
    /// Like `IfRecent`, but the caller cannot undo what it does next. So the state must include all
    /// that any daemon had committed when the command arrived.
    IfLatest(Reply),
    /// No reply yet. This part of a campaign is empty, and another may have budget to give; or its
    /// time is up, and part 0 may have been given more.
    NeedsOtherParts,
}

impl Verdict {
    pub fn immediate_if(is_immediate: bool, reply: Reply) -> Self {
        if is_immediate { Self::Immediate(reply) } else { Self::IfRecent(reply) }
    }

    /// For a refusal that an amendment through another daemon could have lifted.
    pub fn unless_amended(has_fresh_terms: bool, reply: Reply) -> Self {
        if has_fresh_terms { Self::IfRecent(reply) } else { Self::IfLatest(reply) }
    }
}

/// What a machine may use while it decides.
pub struct MachineContext<'a> {
    pub seat: u8,
    pub now: Time,
    /// When the command arrived, which stays the same if it is decided again.
    pub asked_at: Time,
    /// Whether the state includes every amendment that had been answered when the command arrived.
    pub has_fresh_terms: bool,
    pub keys: &'a Keyring,
    pub controls: &'a Controls,
    pub rng: &'a mut StdRng,
    pub draft: &'a mut Draft,
    /// Must be asked before a share or an order is added.
    pub memory: &'a mut MemoryGate,
}

impl MachineContext<'_> {
    /// A command lapses holds as of its arrival, not as of now. So a confirm that arrived in time
    /// succeeds however long it was queued, and no earlier command can lapse its hold.
    pub(crate) fn lapse_time(&self) -> Time {
        self.asked_at.min(self.now)
    }
}

/// The page that is being filled.
#[derive(Default)]
pub struct Draft {
    pub records: Vec<Record>,
    /// Counts the records, with each share or order in a record as one.
    pub events: usize,
    /// The size of the callers' references in the records.
    pub text_bytes: usize,
}

impl Draft {
    /// Keeps a page far below the server's packet limit, even if every byte needs an escape.
    pub fn is_too_large(&self) -> bool {
        self.text_bytes >= 256 << 10
    }

    /// Applies a record that the machine has just decided on, and adds it to the page.
    pub fn write(&mut self, machine: &mut impl Machine, record: Record) {
        machine.apply(&record).expect("a machine decides only what its rules allow");
        self.records.push(record);
        self.events += 1;
    }
}
