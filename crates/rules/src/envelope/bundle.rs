//! Small envelopes that were sent together, and share one log.
//!
//! One page and one row then serve the claims of many envelopes. Each envelope has a numbered
//! *seat*, and is an ordinary envelope that knows nothing of the others.

use std::cell::OnceCell;

use hongbao_types::{Reply, Time};

use super::Envelope;
use crate::{
    engine::{
        Command,
        machine::{Machine, MachineContext, Verdict},
    },
    format::{BadPage, Record, Row},
};

pub struct Bundle {
    envelopes: Vec<Envelope>,
    /// Each envelope's row and size, kept side by side so that adding them up is quick.
    summaries: Vec<(Row, usize)>,
    /// The sum of those rows. It is asked for at every request, and most requests change nothing.
    row: OnceCell<Row>,
    /// A bit for each seat that has changed since the last commit.
    changed: u64,
}

impl Bundle {
    pub fn new(envelopes: Vec<Envelope>) -> Self {
        let summaries = envelopes.iter().map(summary).collect();
        Self { summaries, envelopes, row: OnceCell::new(), changed: 0 }
    }

    fn decide_at(&mut self, seat: u8, command: &Command, cx: &mut MachineContext) -> Verdict {
        let drafted = cx.draft.records.len();
        let verdict = self.envelopes[usize::from(seat)].decide(command, cx);
        for record in cx.draft.records.split_off(drafted) {
            cx.draft.records.push(Record::Seated(seat, Box::new(record)));
            self.note_change(seat);
        }
        verdict
    }

    fn note_change(&mut self, seat: u8) {
        self.changed |= 1 << seat;
        self.summarize(seat.into());
    }

    fn summarize(&mut self, seat: usize) {
        (self.summaries[seat], self.row) = (summary(&self.envelopes[seat]), OnceCell::new());
    }

    fn finish_changed(&mut self, finish: fn(&mut Envelope)) {
        while self.changed != 0 {
            let seat = self.changed.trailing_zeros() as usize;
            finish(&mut self.envelopes[seat]);
            self.summarize(seat);
            self.changed &= self.changed - 1;
        }
    }
}

fn summary(envelope: &Envelope) -> (Row, usize) {
    (envelope.row(), envelope.bytes())
}

impl Machine for Bundle {
    fn seats(&self) -> u8 {
        self.envelopes.len() as u8
    }

    /// One batch of the ledger created all the envelopes, at the same time.
    fn created_at(&self) -> Time {
        self.envelopes[0].created_at()
    }

    fn decide(&mut self, command: &Command, cx: &mut MachineContext) -> Verdict {
        if *command != Command::Sweep {
            return self.decide_at(cx.seat, command, cx);
        }
        for seat in 0..self.seats() {
            if self.summaries[usize::from(seat)].0.due_at.is_some_and(|at| at <= cx.now)
                && !cx.draft.is_too_large()
            {
                self.decide_at(seat, command, cx);
            }
        }
        Verdict::IfRecent(Reply::Done)
    }

    fn answer_early(
        &self,
        seat: u8,
        command: &Command,
        now: Time,
        is_fresh: bool,
    ) -> Option<Reply> {
        self.envelopes.get(usize::from(seat))?.answer_early(seat, command, now, is_fresh)
    }

    fn apply(&mut self, record: &Record) -> Result<(), BadPage> {
        let Record::Seated(seat, record) = record else { return Err(BadPage::Rules) };
        let applied =
            self.envelopes.get_mut(usize::from(*seat)).ok_or(BadPage::Rules)?.apply(record);
        self.note_change(*seat);
        applied
    }

    fn commit(&mut self) {
        self.finish_changed(Envelope::commit);
    }

    fn roll_back(&mut self) {
        self.finish_changed(Envelope::roll_back);
    }

    fn row(&self) -> Row {
        let sum = || Row::sum(self.summaries.iter().map(|(row, _)| *row));
        *self.row.get_or_init(|| sum().expect("a bundle's terms are small"))
    }

    fn bytes(&self) -> usize {
        self.summaries.iter().map(|(_, bytes)| bytes + size_of::<(Row, usize)>()).sum()
    }
}
