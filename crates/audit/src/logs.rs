//! Replays every envelope and sale, in the order of their ids, and notes what the feed must have.

use ahash::AHashSet;
use hongbao_mysql::{
    Failure,
    audit::{
        ledger::{self, PostedChunk},
        set,
    },
    placement::{self, Selection},
};
use hongbao_rules::{
    engine::Replay,
    format::{BadPage, Event, NewLog, Record, Row, RowState, Version},
    ledger::{Posted, events_of, funding},
};
use hongbao_types::{Amount, Id, Kind, LogId, Time};

use crate::{
    Audit, Checksums, Sources,
    chunks::Chunks,
    envelope::{Envelope, Seats},
    requests::Effect,
    set_reader::{SetReader, last_log_before},
    top_ups::TopUps,
};

/// For each log, the most overdue events that are looked up one by one.
const OVERDUE_MAX: usize = 100;

/// For each span of logs, the number of the last event when it was read how far they are posted.
pub type LogsRead = Chunks<LogId, u64>;

struct Logs<'a> {
    audit: &'a Audit<'a>,
    checksums: &'a mut Checksums,
    top_ups: &'a mut TopUps,
    /// Of the current span of logs.
    posted: Posted,
    /// For each SET, the time before which every record should be settled.
    settled_before: Vec<Time>,
    /// Logs that may not have reached their SET. Their page 0 was read from the ledger.
    unplaced: AHashSet<LogId>,
    /// The ids of the logs with a page that is set aside.
    with_set_aside: AHashSet<Id>,
    /// The current log's events that should be settled, and were not posted.
    overdue: Vec<Event>,
}

/// A log that has been read to its end without fault.
struct Replayed {
    log: LogId,
    replay: Replay,
}

impl Audit<'_> {
    pub(super) async fn check_logs(
        &self,
        top_ups: &mut TopUps,
        checksums: &mut Checksums,
    ) -> Result<LogsRead, Failure> {
        let (posted, settled_before, unplaced, with_set_aside, overdue) = Default::default();
        let mut logs = Logs {
            audit: self,
            checksums,
            top_ups,
            posted,
            settled_before,
            unplaced,
            with_set_aside,
            overdue,
        };
        for folder in self.scope.folders {
            let readers = (0..folder.manifest.sets).map(|set| SetReader::of_file(set, folder));
            logs.check_span(readers.collect::<Result<_, _>>()?, None).await?;
        }
        let (mut spans, start) = (Chunks::new(), last_log_before(&self.scope.filed));
        let Some(Sources { ledger, sets, .. }) = self.sources else {
            spans.push(u64::MAX, None);
            return Ok(spans);
        };
        logs.unplaced = self.unplaced(logs.checksums).await?;
        logs.with_set_aside = self.with_set_aside().await?;
        for database in *sets {
            logs.settled_before.push(self.read(|| set::settled_before(database)).await?);
        }
        loop {
            let after = spans.end().copied().or(start);
            let PostedChunk { posted, as_of, end } =
                self.read(|| ledger::posted_after(ledger, after)).await?;
            let cursor = after.map(|log| (log, Version::MAX));
            logs.posted = posted;
            let readers = (0..sets.len() as u8).map(|set| SetReader::new(set, cursor));
            logs.check_span(readers.collect(), end).await?;
            if !spans.push(as_of, end) {
                return Ok(spans);
            }
        }
    }

    /// A placement is deleted only once its SET has the logs, and the SETs are read after this.
    async fn unplaced(&self, checksums: &mut Checksums) -> Result<AHashSet<LogId>, Failure> {
        let (database, mut logs, mut after) = (self.sources().ledger, AHashSet::new(), 0);
        let last_batch = self.read(|| hongbao_mysql::ledger::counters(database)).await?.batch;
        loop {
            let mut ids = self.read(|| ledger::placements(database, after)).await?;
            ids.retain(|id| *id <= last_batch);
            let Some(&last) = ids.last() else { return Ok(logs) };
            let pending = self.read(|| placement::pending(database, Selection::Ids(&ids))).await?;
            for NewLog { page, .. } in pending.into_iter().flat_map(|(_, logs)| logs) {
                if self.is_new(page.log.id()).await? || !logs.insert(page.log) {
                    continue;
                }
                match self.keys.open(&page) {
                    Ok(records) => self.count_openings(page.log, &records, checksums),
                    Err(cause) => {
                        self.found(page.log.id(), format!("on its way to its SET, {cause}"));
                        checksums.faulty.insert(page.log.id());
                    }
                }
            }
            after = last;
        }
    }

    /// Notes what paid for the envelopes, or asked for the sale, whose terms are in these records.
    fn count_openings(&self, log: LogId, records: &[Record], checksums: &mut Checksums) {
        let checked = &mut self.report.borrow_mut().checked;
        for (seat, record) in records.iter().map(Record::unseated) {
            match record {
                Record::Envelope { terms, .. } if log.part() == 0 => {
                    checksums.expect(&Event::Entry(funding(log.id().at_seat(seat), terms)));
                    checked.envelopes += 1;
                }
                // A sale has no entry, so its request is matched with its terms.
                Record::Sale(_) => {
                    checksums.requests.remove(log.id(), None, Effect::Sale);
                    checked.sales += 1;
                }
                _ => {}
            }
        }
    }

    async fn with_set_aside(&self) -> Result<AHashSet<Id>, Failure> {
        let mut ids = AHashSet::new();
        for database in self.sources().sets {
            for (log, version) in self.read(|| set::set_aside(database)).await? {
                self.found_in(log, format!("page {version} is set aside, unsettled"));
                ids.insert(log.id());
            }
        }
        Ok(ids)
    }

    /// An envelope in a bundle, other than the first, has a row that says so and no pages.
    async fn check_seat(&self, log: LogId, reader: &mut SetReader) -> Result<(), Failure> {
        while let Some(page) = reader.page(self, log).await? {
            self.found_in(log, format!("page {} is outside its bundle's log", page.version));
        }
        let blank = Row { amount: Amount::ZERO, count: 0, state: RowState::Seated, due_at: None };
        if reader.row(log).is_none_or(|stored| (stored.version, stored.row) != (0, blank)) {
            self.found_in(log, "its row is not that of an envelope in a bundle".into());
        }
        Ok(())
    }

    fn found_in(&self, log: LogId, problem: String) {
        match log.id().parts() {
            1 => self.found(log.id(), problem),
            _ => self.found(log.id(), format!("in part {}, {problem}", log.part())),
        }
    }
}

impl Logs<'_> {
    /// The pages are read after [`Self::posted`], so they have all that it shows.
    async fn check_span(
        &mut self,
        mut readers: Vec<SetReader>,
        end: Option<LogId>,
    ) -> Result<(), Failure> {
        let audit = self.audit;
        let mut unread = LogId(0);
        loop {
            let mut next = self.posted.0.range((unread, 0)..).next().map(|((log, _), _)| *log);
            for reader in &mut readers {
                next = next.into_iter().chain(reader.peek(audit).await?).min();
            }
            let Some(log) = next.filter(|log| end.is_none_or(|end| *log <= end)) else {
                return Ok(());
            };
            self.check(log.id().host(), &mut readers).await?;
            let Some(following) = (log.0 | 63).checked_add(1) else { return Ok(()) };
            unread = LogId(following);
        }
    }

    /// Checks an envelope, a sale, or the bundle that begins with this id.
    async fn check(&mut self, id: Id, readers: &mut [SetReader]) -> Result<(), Failure> {
        let (audit, mut seats) = (self.audit, Seats::from([(id, Envelope::default())]));
        let is_new = audit.is_new(id).await?;
        let (mut seen, mut sound) = (Vec::new(), Vec::new());
        for reader in readers {
            while let Some(log) = reader.peek(audit).await?.filter(|log| log.id().host() == id) {
                let belongs = id.kind() != Kind::Ledger && log.part() < id.parts();
                if is_new || !belongs || log.set() != reader.set || seen.contains(&log) {
                    if !is_new {
                        audit.found_in(log, format!("SET {} has a log too many", reader.set));
                    }
                    while reader.page(audit, log).await?.is_some() {}
                    reader.row(log);
                    continue;
                }
                seen.push(log);
                if log.seat() == 0 {
                    sound.extend(self.replay(log, reader, &mut seats).await?);
                } else {
                    seats.entry(log.id()).or_default();
                    audit.check_seat(log, reader).await?;
                }
            }
        }
        if is_new || id.kind() == Kind::Ledger {
            return Ok(());
        }

        let logs = seats.keys().flat_map(|id| id.logs());
        for log in logs.filter(|log| !seen.contains(log) && !self.unplaced.contains(&log.host())) {
            audit.found_in(log, "its row and pages are missing".into());
        }
        let (is_whole, is_placed) =
            (sound.len() == usize::from(id.parts()), !self.unplaced.contains(&id.log(0)));
        if !is_whole
            && (is_placed || sound.len() < seen.iter().filter(|log| log.seat() == 0).count())
        {
            self.checksums.faulty.insert(id);
        }
        if id.is_sale() {
            return Ok(());
        }
        for (&member, envelope) in &mut seats {
            if is_whole {
                for debit in envelope.top_ups(member) {
                    self.top_ups.landed(debit, &mut self.checksums.top_ups);
                }
                if !audit.scope.filed.has_purged(id) {
                    self.read_late_gifts(envelope, &mut sound).await?;
                }
                envelope.check_sums(audit, member, &self.posted);
            } else if member != id && is_placed {
                audit.found(
                    member,
                    format!("it shares the log of envelope {id}, which has a fault"),
                );
            }
            audit.report.borrow_mut().checked.claims += envelope.claims();
        }
        Ok(())
    }

    /// Reads one log to its end. `None` if it has a fault, which is reported.
    async fn replay(
        &mut self,
        log: LogId,
        reader: &mut SetReader,
        seats: &mut Seats,
    ) -> Result<Option<Replayed>, Failure> {
        let (audit, mut replay) = (self.audit, Replay::forgetful());
        let mut fault = None;
        self.overdue.clear();
        while let Some(page) = reader.page(audit, log).await? {
            if fault.is_some() {
                continue;
            }
            audit.report.borrow_mut().checked.pages += 1;
            match replay.read(&page, audit.keys) {
                Ok(records) => self.expect(log, records, seats),
                Err(BadPage::Gap) => fault = Some((replay.next, BadPage::Gap)),
                Err(cause) => fault = Some((page.version, cause)),
            }
        }
        let Some(row) = reader.row(log) else {
            audit.found_in(log, "its row is missing".into());
            return Ok(None);
        };
        let row_fault = || match replay.catch_up(&row, audit.keys).err()? {
            BadPage::Gap => Some((replay.next, BadPage::Gap)),
            _ => Some((row.version, BadPage::Row)),
        };
        if let Some((version, cause)) = fault.or_else(row_fault) {
            audit.found_in(log, format!("at version {version}, {cause}"));
            return Ok(None);
        }
        if !self.with_set_aside.contains(&log.id()) {
            for event in &self.overdue {
                self.check_on_its_way(log, event).await?;
            }
        }
        Ok(Some(Replayed { log, replay }))
    }

    /// Notes the events that one page's records should have caused in the ledger.
    fn expect(&mut self, log: LogId, records: Vec<Record>, seats: &mut Seats) {
        for (seat, record) in records.iter().map(Record::unseated) {
            seats.entry(log.id().at_seat(seat)).or_default().read(log, record);
        }
        if !self.unplaced.contains(&log) {
            self.audit.count_openings(log, &records, self.checksums);
        }
        let events = events_of(log, records);
        self.audit.advance(events.len());
        // A purge takes only logs that are posted whole.
        let is_filed = self.audit.scope.filed.has_purged(log.id());
        for event in events {
            if is_filed || event.origin().is_some_and(|origin| self.posted.contains(origin)) {
                self.checksums.expect(&event);
                continue;
            }
            self.audit.report.borrow_mut().checked.unsettled += 1;
            let is_overdue = event.at() < self.settled_before[usize::from(log.set())];
            if is_overdue && self.overdue.len() < OVERDUE_MAX {
                self.overdue.push(event);
            }
        }
    }

    /// An event leaves the outbox only after it is in the ledger, so the outbox is read first.
    async fn check_on_its_way(&self, log: LogId, event: &Event) -> Result<(), Failure> {
        let (audit, origin) = (self.audit, event.origin().expect("a page's event has an origin"));
        let database = audit.sources().sets[usize::from(log.set())];
        if audit.read(|| set::may_be_unsettled(database, event.at())).await?
            || audit.read(|| ledger::is_posted(audit.sources().ledger, origin)).await?
        {
            return Ok(());
        }
        match event {
            Event::Entry(entry) => {
                let what = format!("the {:?} of {}", entry.kind, entry.amount).to_lowercase();
                audit.found(
                    (entry.source, &entry.user),
                    format!("{what} has no entry, and none is on its way"),
                );
            }
            Event::Finished(event) => {
                audit.found(event.envelope, "its finish is not in the feed, nor on its way");
            }
            Event::Sale(event) => {
                audit.found(
                    event.sale,
                    format!("event {} is not in the feed, nor on its way", event.sequence),
                );
            }
        }
        Ok(())
    }

    /// One part may have taken budget that another gave after that other part was read. This reads
    /// the giver's newer pages, for its gifts and for the top-ups that they came from.
    async fn read_late_gifts(
        &self,
        envelope: &mut Envelope,
        parts: &mut [Replayed],
    ) -> Result<(), Failure> {
        let givers = envelope.overdrawn();
        for part in parts.iter_mut().filter(|part| givers.contains(&part.log.part())) {
            let Replayed { log, ref mut replay } = *part;
            let mut reader = SetReader::new(log.set(), Some((log, replay.next - 1)));
            while let Some(page) = reader.page(self.audit, log).await?
                && let Ok(records) = replay.read(&page, self.audit.keys)
            {
                let is_gift =
                    |it: &&Record| matches!(it, Record::Give { .. } | Record::Amended { .. });
                records.iter().filter(is_gift).for_each(|gift| envelope.read(log, gift));
            }
        }
        Ok(())
    }
}
