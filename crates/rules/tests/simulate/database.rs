//! The SETs' tables, with the guards and unique keys that the schema has. Each method is a transaction,
//! and shows the model what it commits.

use std::collections::{BTreeMap, BTreeSet};

use hongbao_rules::{
    engine::{Fetch, PageWrite, Stored},
    format::{NewLog, Page, Record, Row, Version},
};
use hongbao_types::{LogId, Step, Time};

use crate::{ledger::Ledger, world::World};

#[derive(Default)]
pub struct Database {
    pub down_until_ms: u64,
    pub ledger: Ledger,
    pub outbox: BTreeSet<(LogId, Version)>,
    logs: BTreeMap<LogId, (Row, Vec<Page>)>,
}

impl Database {
    /// `false` if a guard failed, and nothing was written.
    pub fn commit(&mut self, changes: Vec<PageWrite>, world: &World) -> bool {
        let is_current = |PageWrite { page, before, .. }: &PageWrite| {
            let (row, pages) = &self.logs[&page.log];
            let is_next = page.version == pages.len() as u64;
            let is_current = is_next && pages.last().is_some_and(|head| head.mac == page.previous);
            assert!(!is_current || row == before, "{page:?} starts from {before:?}, not {row:?}");
            is_current
        };
        if !changes.iter().all(is_current) {
            world.note("conflict");
            return false;
        }
        for PageWrite { page, after, .. } in changes {
            let records = world.keys.open(&page).expect("a page is signed");
            for record in &records {
                match record {
                    Record::Seated(_, it) if matches!(**it, Record::Amended { .. }) => {
                        world.note("amendment in a bundle")
                    }
                    Record::Seated(1.., _) => world.note("bundle"),
                    Record::Refund(it) if it.top_ups.len() > 1 => {
                        world.note("several top-ups refunded")
                    }
                    Record::Adopted { .. } => world.note("adoption"),
                    Record::SaleAmended { .. } => world.note("sale amendment"),
                    Record::Returned(_) => world.note("return"),
                    Record::Take { .. } => world.note("budget move"),
                    Record::Steps(run) if run.step == Step::Expired => world.note("lapse"),
                    Record::Steps(run) if run.step == Step::Confirmed => world.note("confirm"),
                    _ => {}
                }
            }
            world.model.borrow_mut().committed(page.log, &records, after, world.now());
            let (row, pages) = self.logs.get_mut(&page.log).expect("the guard found the row");
            self.outbox.insert((page.log, pages.len() as u64));
            *row = after;
            pages.push(page);
        }
        true
    }

    /// Leaves alone a log that is already there.
    pub fn place(&mut self, mut logs: Vec<NewLog>, world: &World) {
        logs.retain(|new_log| !self.logs.contains_key(&new_log.page.log));
        for NewLog { page, row, .. } in &logs {
            let records = world.keys.open(page).expect("a page is signed");
            world.model.borrow_mut().committed(page.log, &records, *row, world.now());
            self.logs.insert(page.log, (*row, vec![page.clone()]));
        }
    }

    /// The first half of a load.
    pub fn row(&self, log: LogId) -> Option<Stored> {
        let (row, pages) = self.logs.get(&log)?;
        let head = pages.last()?;
        Some(Stored {
            version: head.version,
            head: head.mac,
            row: *row,
            pages: Vec::new(),
            is_archived: false,
        })
    }

    pub fn pages(&self, fetch: Fetch) -> Vec<Page> {
        let pages = self.logs.get(&fetch.log).into_iter().flat_map(|(_, pages)| pages);
        pages.skip(fetch.from as usize).take(fetch.pages_max as usize).cloned().collect()
    }

    pub fn due(&self, now: Time) -> BTreeSet<(Time, LogId)> {
        let due = self.logs.iter().filter_map(|(log, (row, _))| Some((row.due_at?, *log)));
        due.filter(|&(at, _)| at <= now).collect()
    }

    /// Whether anything is left for the daemons to do, now or later.
    pub fn is_at_rest(&self) -> bool {
        let ever = Time(i64::MAX);
        let is_closed = self.due(ever).is_empty() && self.ledger.due(ever) == (vec![], vec![]);
        let is_amended = self.ledger.amendments.pending().next().is_none();
        let is_settled = self.outbox.is_empty() && self.ledger.inbox.is_empty();
        is_closed && is_amended && is_settled && self.ledger.placements.is_empty()
    }

    pub fn digest(&self) -> blake3::Hash {
        let Ledger { wallets, feed, .. } = &self.ledger;
        blake3::hash(format!("{:?} {wallets:?} {feed:?}", self.logs).as_bytes())
    }
}
