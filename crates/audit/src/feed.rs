//! Reads the feed, which must number every event from 1 to the cut, and passes each event to every
//! check that needs it.

use hongbao_mysql::{
    Failure,
    audit::ledger,
    feed::{self, Commit},
};
use hongbao_rules::format::Event;
use hongbao_types::EntryKind;

use crate::{
    Audit, Checksums, coupon::Coupons, logs::LogsRead, report::Subject, requests::Effect,
    statement::Statement, top_ups::TopUps,
};

const CHUNK_EVENTS: u64 = 32_768;

impl Audit<'_> {
    pub(super) async fn check_feed(
        &self,
        logs: &LogsRead,
        statement: &mut Statement,
        coupons: &Coupons,
        top_ups: &mut TopUps,
        checksums: &mut Checksums,
    ) -> Result<(), Failure> {
        let (database, mut seen) = (self.sources.ledger, 0);
        let gap = |seen: u64, last: u64| {
            self.found(Subject::default(), format!("the feed lacks events {} to {last}", seen + 1));
        };
        for after in (0..self.cut.events).step_by(CHUNK_EVENTS as usize) {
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
                        self.check_against_pages(number, &event, logs, top_ups, checksums);
                        check_entry(number, &event, statement, coupons, checksums);
                        self.report.borrow_mut().checked.events += 1;
                    }
                }
                self.advance(block.count as usize);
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
        if self.was_new(source) || checksums.faulty.contains(&source.host()) {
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
}

fn check_entry(
    number: u64,
    event: &Event,
    statement: &mut Statement,
    coupons: &Coupons,
    checksums: &mut Checksums,
) {
    let Some(entry) = event.entry() else { return };
    checksums.entries.add(entry.source, Some(&entry.user), (number, entry));
    if let Some(effect) = Effect::of_entry(entry) {
        checksums.requests.remove(entry.source, Some(&entry.user), effect);
    }
    statement.remove(number, entry);
    coupons.post(number, entry, &mut checksums.coupons);
}
