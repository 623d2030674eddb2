//! Proves the money rules from the databases alone, while traffic runs.
//!
//! ```text
//! rows ◄─ replay ─ pages ─ events_of ─► the feed ─► entries and the inbox ─ add up to ─► wallets
//!                                          └─► ledger requests, coupons, the statement
//! ```
//!
//! A long transaction would harm the daemons, so there is no snapshot of everything. Tables that
//! change are read first, in chunks, and each chunk notes the ledger's counters at that instant.
//! Then comes the **cut**: the counters once more. The feed up to the cut never changes, so each of
//! its events can be compared with just the chunks that had it. Tables that are sorted differently
//! are compared by checksums, in fixed memory.
//!
//! History that has been purged is left out, unless the audit is given its [files](purged).

mod checksum;
mod chunks;
mod coupon;
mod envelope;
mod feed;
mod logs;
pub mod purged;
mod report;
mod requests;
mod set_reader;
mod statement;
mod top_ups;
mod users;

use std::{
    cell::{Cell, RefCell},
    path::Path,
    slice,
    time::Duration,
};

use ahash::{AHashSet, RandomState};
use hongbao_mysql::{Database, Failure, ledger, purge};
use hongbao_rules::{
    format::{Event, Keyring},
    ledger::Counters,
};
use hongbao_types::Id;

pub use crate::report::{Discrepancy, Report};
use crate::{
    checksum::Checksum,
    coupon::Coupons,
    feed::LedgerChecks,
    purged::{Folder, Scope, Store, Totals},
    report::Subject,
    statement::Statement,
    top_ups::TopUps,
};

/// Lets an audit outlast a database's restart or failover.
const READ_TRIES: u32 = 10;
const READ_RETRY: Duration = Duration::from_secs(1);

pub struct Sources<'a> {
    pub ledger: &'a Database,
    pub sets: &'a [&'a Database],
    pub keys: &'a Keyring,
    /// How many connections read users' rows at once. With several, the server reads while the audit
    /// computes, and `watch` must not block.
    pub readers: u32,
}

/// How far an audit has come, in rough units of work.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub stage: &'static str,
    pub done: u64,
    pub total: u64,
}

/// What both passes of an audit are given.
#[derive(Clone, Copy)]
struct Task<'a> {
    sources: Option<&'a Sources<'a>>,
    keys: &'a Keyring,
    scope: Scope<'a>,
    changes: u64,
    watch: &'a dyn Fn(Progress, &Report),
}

/// One pass over everything.
struct Audit<'a> {
    /// `None` in an audit of files alone.
    sources: Option<&'a Sources<'a>>,
    keys: &'a Keyring,
    scope: Scope<'a>,
    /// [`purge::changes`], from before the scope was read.
    purge_changes: u64,
    /// How many of the discrepancies are known not to come from a purge that ran meanwhile.
    confirmed: Cell<u64>,
    totals: RefCell<Totals>,
    /// Called before each read. It may block, to slow the audit down.
    watch: &'a dyn Fn(Progress, &Report),
    hasher: &'a RandomState,
    /// Every id that these counters have issued was committed before the first read.
    start: Counters,
    cut: Counters,
    /// The ledger's counters as last read.
    latest: Cell<Counters>,
    progress: Cell<Progress>,
    report: RefCell<Report>,
}

/// The comparisons whose two sides are sorted differently.
struct Checksums {
    /// Pages, against the feed.
    pages: Checksum,
    /// The feed, against entries and the inbox.
    entries: Checksum,
    /// Ledger requests, against what they created.
    requests: Checksum,
    /// Coupons and redemptions, against the feed and ledger requests.
    coupons: Checksum,
    /// Top-ups in pages, against their debits and refunds in the feed.
    top_ups: Checksum,
    /// The logs that could not be replayed. That is reported, so their events are not compared.
    faulty: AHashSet<Id>,
}

impl Checksums {
    /// Notes an event that the feed must have, by what a page says.
    fn expect(&mut self, event: &Event) {
        if !self.faulty.contains(&event.source().host()) {
            self.pages.add(event.source(), event.entry().map(|entry| &entry.user), event);
        }
    }
}

/// Audits the databases, without the history that has been purged from them.
pub async fn audit(
    sources: &Sources<'_>,
    watch: &dyn Fn(Progress, &Report),
) -> Result<Report, Failure> {
    let changes = persist(|| purge::changes(sources.ledger)).await?;
    let removed = persist(|| purge::boundary(sources.ledger)).await?;
    let scope = Scope { floor: removed, filed: removed, removed, folders: &[] };
    run(Task { sources: Some(sources), keys: sources.keys, scope, changes, watch }).await
}

/// Audits all history: the databases, and the files of every purge that the ledger has recorded.
pub async fn audit_with_files(
    sources: &Sources<'_>,
    store: &Store,
    watch: &dyn Fn(Progress, &Report),
) -> Result<Report, Failure> {
    let changes = persist(|| purge::changes(sources.ledger)).await?;
    let (purges, mut folders, mut faults) =
        (persist(|| purge::all(sources.ledger)).await?, vec![], vec![]);
    for purge in &purges {
        match store.open(purge, sources.keys) {
            Ok(folder) => folders.push(folder),
            Err(fault) => faults.push(fault),
        }
    }
    if !faults.is_empty() {
        let mut report = audit(sources, watch).await?;
        faults.iter().for_each(|fault| report.add(Subject::default(), fault.to_string()));
        return Ok(report);
    }
    let removed = purges.last().map(|purge| purge.boundary).unwrap_or_default();
    let scope = Scope { filed: removed, removed, folders: &folders, ..Scope::default() };
    run(Task { sources: Some(sources), keys: sources.keys, scope, changes, watch }).await
}

/// Audits the databases as they would be if this new folder's history were removed, with the folder.
pub async fn verify_purge(
    sources: &Sources<'_>,
    folder: &Folder,
    watch: &dyn Fn(Progress, &Report),
) -> Result<Report, Failure> {
    let changes = persist(|| purge::changes(sources.ledger)).await?;
    let (floor, filed) = (folder.manifest.previous, folder.manifest.boundary);
    let scope = Scope { floor, filed, removed: floor, folders: slice::from_ref(folder) };
    run(Task { sources: Some(sources), keys: sources.keys, scope, changes, watch }).await
}

/// Audits one purge's folder, or a directory of them, without any database.
pub async fn audit_files(
    path: &Path,
    keys: &Keyring,
    watch: &dyn Fn(Progress, &Report),
) -> Result<Report, Failure> {
    let folders = match Folder::open_all(path, keys) {
        Ok(folders) => folders,
        Err(fault) => {
            let mut report = Report::default();
            report.add(Subject::default(), fault.to_string());
            return Ok(report);
        }
    };
    let (floor, filed) =
        (folders[0].manifest.previous, folders[folders.len() - 1].manifest.boundary);
    let scope = Scope { floor, filed, folders: &folders, ..Scope::default() };
    run(Task { sources: None, keys, scope, changes: 0, watch }).await
}

async fn run(task: Task<'_>) -> Result<Report, Failure> {
    let (hasher, floor) = (RandomState::new(), task.scope.floor.first_id());
    let [pages, top_ups] = [(); 2].map(|()| Checksum::by_id_and_user(&hasher).with_floor(floor));
    let [requests, coupons] = [(); 2].map(|()| Checksum::by_id(&hasher).with_floor(floor));
    // Entries are purged by their time, and not by their ids.
    let entries = Checksum::by_id_and_user(&hasher);
    let mut sums =
        Checksums { pages, entries, requests, coupons, top_ups, faulty: AHashSet::new() };
    let report = Audit::new(task, &hasher).pass(&mut sums).await?;
    let first = [sums.pages, sums.entries, sums.requests, sums.coupons, sums.top_ups];
    if first.iter().all(Checksum::is_zero) {
        return Ok(report);
    }
    // A checksum shows only that something differs. A second pass names it, by looking closely at
    // the buckets that were not zero.
    let [pages, entries, requests, coupons, top_ups] = first.map(Checksum::focus);
    let mut sums = Checksums { pages, entries, requests, coupons, top_ups, faulty: sums.faulty };
    let mut report = Audit::new(task, &hasher).pass(&mut sums).await?;
    sums.pages.explain(&mut report, |surplus| match surplus {
        1.. => "an event in its pages counts as posted, and is not in the feed",
        0 => "an event in the feed differs from its page",
        _ => "an event in the feed is doubled, or no posted page has it",
    });
    sums.entries.explain(&mut report, |surplus| match surplus {
        1.. => "an entry is missing: it is in the feed, and is neither a row nor in the inbox",
        0 => "an entry was changed: its row, or its credit in the inbox, differs from the feed",
        _ => "an entry is doubled: there is a row, or a credit in the inbox, that the feed lacks",
    });
    sums.requests.explain(&mut report, |_| "its order is changed, missing or doubled");
    sums.coupons
        .explain(&mut report, |_| "its coupons' issued, spent and returned value does not add up");
    sums.top_ups.explain(&mut report, |surplus| match surplus {
        1.. => "a top-up was not paid for, or both reached the envelope and was given back",
        0 => "a top-up differs from what was paid for it",
        _ => "a top-up was paid for, and neither reached the envelope nor was given back",
    });
    Ok(report)
}

async fn persist<T, F>(read: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    for _ in 1..READ_TRIES {
        match read().await {
            Ok(found) => return Ok(found),
            Err(_) => tokio::time::sleep(READ_RETRY).await,
        }
    }
    read().await
}

impl<'a> Audit<'a> {
    fn new(task: Task<'a>, hasher: &'a RandomState) -> Self {
        let Task { sources, keys, scope, changes: purge_changes, watch } = task;
        let (start, cut, latest, progress, report, confirmed) = Default::default();
        let totals = Totals::new(hasher).into();
        Self {
            sources,
            keys,
            scope,
            purge_changes,
            confirmed,
            totals,
            watch,
            hasher,
            start,
            cut,
            latest,
            progress,
            report,
        }
    }

    fn sources(&self) -> &'a Sources<'a> {
        self.sources.expect("an audit of files alone reads no database")
    }

    async fn pass(mut self, checksums: &mut Checksums) -> Result<Report, Failure> {
        match self.sources {
            Some(_) => self.check_everything(checksums).await?,
            None => self.check_files(checksums).await?,
        }
        self.explain_totals();
        let Checksums { pages, entries, requests, coupons, top_ups, .. } = checksums;
        let is_even = [pages, entries, requests, coupons, top_ups].iter().all(|it| it.is_zero());
        if !is_even || self.report.borrow().discrepancy_count > 0 {
            self.check_no_purge_ran().await?;
        }
        Ok(self.report.into_inner())
    }

    /// Coupons are left out, because their rows and their redemptions may be in the databases.
    async fn check_files(&self, checksums: &mut Checksums) -> Result<(), Failure> {
        let Scope { floor, filed, .. } = self.scope;
        self.progress
            .set(Progress { total: 2 * (filed.events - floor.events), ..Progress::default() });
        self.begin("envelopes");
        let mut top_ups = TopUps::read(self).await?;
        let logs = self.check_logs(&mut top_ups, checksums).await?;
        self.begin("orders");
        self.check_requests(None, checksums).await?;
        self.begin("events");
        self.check_feed(&logs, None, &mut top_ups, checksums).await?;
        top_ups.explain(self);
        Ok(())
    }

    async fn check_everything(&mut self, checksums: &mut Checksums) -> Result<(), Failure> {
        let database = self.sources().ledger;
        self.start = self.read(|| ledger::counters(database)).await?;
        self.read(|| ledger::await_writers(database)).await?;
        // Each event is read three times: in a page, in the feed, and as an entry.
        let total = 3 * self.start.events.saturating_sub(self.scope.floor.events);
        self.progress.set(Progress { total, ..self.progress.get() });

        self.begin("envelopes");
        let mut statement = Statement::read(self).await?;
        let mut coupons = Coupons::read(self, &mut checksums.coupons).await?;
        let mut top_ups = TopUps::read(self).await?;
        let logs = self.check_logs(&mut top_ups, checksums).await?;
        self.cut = self.read(|| ledger::counters(database)).await?;
        self.latest.set(self.cut);

        self.begin("orders");
        self.check_requests(Some(&mut coupons), checksums).await?;
        self.begin("events");
        statement.read_sponsored(self).await?;
        let ledger = LedgerChecks { statement: &mut statement, coupons: &coupons };
        self.check_feed(&logs, Some(ledger), &mut top_ups, checksums).await?;
        statement.explain(self);
        top_ups.explain(self);
        self.begin("wallets");
        self.check_users(&mut checksums.entries).await
    }

    async fn read<T, F>(&self, read: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        self.pause().await?;
        persist(read).await
    }

    /// Calls `watch`, which may raise an alarm. So new discrepancies are confirmed first.
    async fn pause(&self) -> Result<(), Failure> {
        let count = self.report.borrow().discrepancy_count;
        if count > self.confirmed.get() {
            self.check_no_purge_ran().await?;
            self.confirmed.set(count);
        }
        (self.watch)(self.progress.get(), &self.report.borrow());
        Ok(())
    }

    /// Rows that a purge removes between two reads look like a discrepancy.
    async fn check_no_purge_ran(&self) -> Result<(), Failure> {
        let Some(Sources { ledger, .. }) = self.sources else { return Ok(()) };
        match persist(|| purge::changes(ledger)).await? == self.purge_changes {
            true => Ok(()),
            false => Err(Failure::Unavailable(
                "a purge removed rows meanwhile; audit again after it".into(),
            )),
        }
    }

    /// Whether `has` holds for the ledger's counters. They are read again before the answer is no.
    async fn has_passed(&self, has: impl Fn(Counters) -> bool) -> Result<bool, Failure> {
        if !has(self.latest.get()) {
            self.latest.set(self.read(|| ledger::counters(self.sources().ledger)).await?);
        }
        Ok(has(self.latest.get()))
    }

    /// Whether this id was given out after the start, so that the next audit will check its log.
    async fn is_new(&self, id: Id) -> Result<bool, Failure> {
        Ok(!self.scope.filed.has_purged(id)
            && !self.start.has_issued(id)
            && self.has_passed(|counters| counters.has_issued(id)).await?)
    }

    /// The same for an id that was given out by the cut.
    fn was_new(&self, id: Id) -> bool {
        !self.scope.filed.has_purged(id) && !self.start.has_issued(id) && self.cut.has_issued(id)
    }

    fn begin(&self, stage: &'static str) {
        self.progress.set(Progress { stage, ..self.progress.get() });
    }

    fn advance(&self, events: usize) {
        let progress = self.progress.get();
        let done = (progress.done + events as u64).min(progress.total);
        self.progress.set(Progress { done, ..progress });
    }

    fn found(&self, subject: impl Into<Subject>, problem: impl Into<String>) {
        self.report.borrow_mut().add(subject.into(), problem.into());
    }
}
