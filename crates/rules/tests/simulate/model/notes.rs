//! Each order and each luckiest share has exactly one note, by which its user finds it.

use hongbao_rules::ledger::{Note, NoteKind};

use super::Model;
use crate::ledger::Ledger;

impl Model {
    /// Once everything has been folded.
    pub(super) fn check_notes(&self, ledger: &Ledger) {
        let orders = self.sales.iter().flat_map(|(&source, sale)| {
            (1..).zip(&sale.present().orders).map(move |(number, order)| {
                let (user, at) = (order.user, order.created_at);
                Note { kind: NoteKind::Order, user, source, number, at }
            })
        });
        let luckiest = self.envelopes.iter().filter_map(|(&source, envelope)| {
            let event = envelope.announced.as_ref()?;
            let (user, ..) = event.finish.luckiest?;
            Some(Note { kind: NoteKind::Luckiest, user, source, number: 0, at: event.at })
        });
        let due = sorted(orders.chain(luckiest));
        let stored = sorted(ledger.notes.iter().map(|(_, note)| *note));
        assert_eq!(stored, due, "the notes are not those of the orders and the luckiest");

        for (number, note) in &ledger.notes {
            let event = &self.books.feed[*number as usize - 1];
            let order = event.sale().map_or(0, |event| event.order.0);
            let is_own = event.entry().is_none()
                && (event.source(), order, event.at()) == (note.source, note.number, note.at);
            assert!(is_own, "{note:?} has the number of {event:?}");
        }
    }
}

fn sorted(notes: impl Iterator<Item = Note>) -> Vec<Note> {
    let mut notes = Vec::from_iter(notes);
    notes.sort_unstable_by_key(|note| (note.source, note.number));
    notes
}
