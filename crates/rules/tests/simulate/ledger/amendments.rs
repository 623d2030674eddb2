//! The table of amendments, with its unique key and the guard that finishes each of them once.

use std::collections::BTreeMap;

use hongbao_rules::{
    ledger::{AmendmentRow, LastAmendment, Postings},
    workflows::Failure,
};
use hongbao_types::{Document, Id, Time};

use super::rejected;
use crate::world::World;

/// By envelope and number, each with its final answer once it has one.
#[derive(Default)]
pub struct Amendments(BTreeMap<(Id, u32), (AmendmentRow, Option<Document>)>);

fn key(row: &AmendmentRow) -> (Id, u32) {
    (row.envelope, row.amendment.number)
}

impl Amendments {
    pub fn last(&self, envelope: Id) -> Option<LastAmendment> {
        let (_, (row, _)) = self.0.range((envelope, 0)..=(envelope, u32::MAX)).next_back()?;
        Some((row.amendment.number, row.total))
    }

    pub fn pending(&self) -> impl Iterator<Item = &AmendmentRow> {
        self.0.values().filter(|(_, answer)| answer.is_none()).map(|(row, _)| row)
    }

    pub fn pending_before(&self, time: Time) -> Vec<(Time, Id, u32)> {
        let old = self.pending().filter(|row| row.amendment.at < time);
        old.map(|row| (row.amendment.at, row.envelope, row.amendment.number)).collect()
    }

    pub fn answer(&self, envelope: Id, number: u32) -> Option<Document> {
        self.0.get(&(envelope, number))?.1.clone()
    }

    pub fn check(&self, postings: &Postings, world: &World) -> Result<(), Failure> {
        if postings.amendments.iter().any(|row| self.0.contains_key(&key(row))) {
            world.note("amendment's number taken first");
            return Err(rejected(true));
        }
        if postings.finished_amendments.iter().any(|(row, _)| self.0[&key(row)].1.is_some()) {
            world.note("amendment finished first");
            return Err(rejected(false));
        }
        Ok(())
    }

    pub fn write(&mut self, postings: &Postings) {
        for row in &postings.amendments {
            let earlier = self.0.insert(key(row), (row.clone(), None));
            assert!(earlier.is_none(), "one batch used an amendment's number twice");
        }
        for (row, answer) in &postings.finished_amendments {
            self.0.insert(key(row), (row.clone(), Some(answer.clone())));
        }
    }
}
