//! Reads the feed, which must number every event up to the cut, and passes each event to every
//! check that needs it.

use hongbao_mysql::{
    Failure,
    audit::ledger,
    feed::{self, Commit},
};
use hongbao_rules::format::{Entry, Event};
use hongbao_types::EntryKind;

use crate::{
    Audit, Checksums, coupon::Coupons, logs::LogsRead, report::Subject, requests::Effect,
    statement::Statement, top_ups::TopUps,
};

const CHUNK_EVENTS: u64 = 32_768;

/// The checks of an entry that need the ledger's tables.
pub struct LedgerChecks<'a> {
    pub statement: &'a mut Statement,
    pub coupons: &'a Coupons,
}

impl Audit<'_> {
    pub(super) async fn check_feed(
        &self,
        logs: &LogsRead,
        mut ledger: Option<LedgerChecks<'_>>,
        top_ups: &mut TopUps,
        checksums: &mut Checksums,
    ) -> Result<(), Failure> {
        let mut check = |number, event: &Event| {
            self.check_against_pages(number, event, logs, top_ups, checksums);
            if let Some(entry) = event.entry() {
                self.check_entry(number, entry, ledger.as_mut(), checksums);
            }
            self.report.borrow_mut().checked.events += 1;
            self.advance(1);
        };
        self.each_filed_event(&mut check).await?;
        if self.sources.is_some() { self.each_stored_event(check).await } else { Ok(()) }
    }

    async fn each_stored_event(&self, mut check: impl FnMut(u64, &Event)) -> Result<(), Failure> {
        let (database, filed) = (self.sources().ledger, self.scope.filed);
        let mut seen = filed.events;
        let gap = |seen: u64, last: u64| {
            self.found(Subject::default(), format!("the feed lacks events {} to {last}", seen + 1));
        };
        for after in (filed.events..self.cut.events).step_by(CHUNK_EVENTS as usize) {
            let end = self.cut.events.min(after + CHUNK_EVENTS);
            for (commit, block) in self.read(|| feed::blocks(database, after, end - after)).await? {
                // The events of a malformed block show as a gap.
                for (offset, event) in block.unpack().unwrap_or_default() {
                    let number = commit.first.saturating_add(offset.into());
                    let is_in_chunk = (after + 1..=end).contains(&number);
                    if number > commit.last || (is_in_chunk && number <= seen) {
                        self.found(
                            Subject::default(),
                            format!("the feed has a second event {number}"),
                        );
                    } else if is_in_chunk {
                        if number > seen + 1 {
                            gap(seen, number - 1);
                        }
                        seen = number;
                        check(number, &event);
                        if filed.is_old(&event) {
                            self.totals.borrow_mut().remove_late(number, &event);
                        }
                    }
                }
            }
        }
        if seen < self.cut.events {
            gap(seen, self.cut.events);
        }
        for Commit { first, last, .. } in
            self.read(|| ledger::commits_beyond_counters(database)).await?
        {
            self.found(Subject::default(), format!("events {first} to {last} were never posted"));
        }
        Ok(())
    }

    fn check_against_pages(
        &self,
        number: u64,
        event: &Event,
        logs: &LogsRead,
        top_ups: &mut TopUps,
        checksums: &mut Checksums,
    ) {
        let (source, user) = (event.source(), event.entry().map(|entry| &entry.user));
        if self.scope.floor.has_purged(source)
            || self.was_new(source)
            || checksums.faulty.contains(&source.host())
        {
            return;
        }
        let was_read = match (event.origin(), event.entry()) {
            (Some((log, _)), _) => number <= *logs.at(&log),
            (_, Some(entry)) if entry.is_top_up() || entry.is_given_back() => {
                return top_ups.posted(self, number, entry, &mut checksums.top_ups);
            }
            (_, entry) => entry.is_some_and(|entry| entry.kind == EntryKind::Send),
        };
        if was_read {
            checksums.pages.remove(source, user, event);
        }
    }

    fn check_entry(
        &self,
        number: u64,
        entry: &Entry,
        ledger: Option<&mut LedgerChecks>,
        checksums: &mut Checksums,
    ) {
        self.totals.borrow_mut().add_entry(entry, &self.scope);
        if let Some(effect) = Effect::of_entry(entry) {
            checksums.requests.remove(entry.source, Some(&entry.user), effect);
        }
        let Some(LedgerChecks { statement, coupons }) = ledger else { return };
        if entry.at >= self.scope.removed.time() {
            checksums.entries.add(entry.source, Some(&entry.user), (number, entry));
            statement.remove(number, entry);
        }
        coupons.post(number, entry, &mut checksums.coupons);
    }
}
