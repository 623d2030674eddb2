//! The traits that the real workflows run on, implemented on the simulated world. A fault or a
//! crash can come between any two calls.

#![expect(clippy::arc_with_non_send_sync, reason = "the workflows take an `Arc`, for the daemon")]

use std::{rc::Rc, sync::Arc, time::Duration};

use futures_util::future::join_all;
use hongbao_rules::{
    engine::{Fetch, LogRequest, Now, Outage, Report, Stored},
    format::{Keyring, NewLog},
    ledger::{AmendmentRow, Fold, InboxKey, ReadSet, Renumbering, Rows, Waiting},
    workflows::{
        Clock, Decision, Failure, Host, InboxStorage, LedgerStorage, Logs, SetDirectory, SetStorage,
    },
};
use hongbao_types::{Controls, Document, Id, LogId, Refusal, Reply, SetId, ShareId, Time};

use crate::{
    daemon::Daemon,
    database::Database,
    ledger::{self, Commit, Open},
    world::World,
};

const NO_LOST_COMMITS: &str = "the simulated ledger loses no commits, so it reuses no id";

/// One daemon's view of the world.
pub struct Handle(pub Rc<Daemon>);

pub struct Set {
    pub world: Rc<World>,
    pub number: SetId,
}

impl Handle {
    pub fn shared(daemon: &Rc<Daemon>) -> Arc<Self> {
        Arc::new(Self(daemon.clone()))
    }
}

impl Clock for Handle {
    fn now(&self) -> Now {
        self.0.now()
    }

    async fn sleep(&self, duration: Duration) {
        let ms = duration.as_millis() as u64;
        self.0.world.pause(ms..=ms * 3 / 2).await;
        self.0.awake().await;
    }
}

impl Logs for Handle {
    async fn ask_all(&self, requests: Vec<LogRequest>) -> Vec<Result<Reply, Refusal>> {
        let ask = async |LogRequest { log, command }| match self.0.world.ask(log, command).await {
            Reply::Refused(refusal) => Err(refusal),
            reply => Ok(reply),
        };
        join_all(requests.into_iter().map(ask)).await
    }

    fn is_home(&self, log: LogId) -> bool {
        Rc::ptr_eq(&self.0.world.route(log), &self.0)
    }

    fn preload(&self, logs: Vec<NewLog>, tick_ms: u64) {
        self.0.spawn(async move |daemon| daemon.report(Report::Created { logs, tick_ms }).await);
    }
}

impl Host for Handle {
    fn with_keys<T>(&self, work: impl FnOnce(&Keyring) -> T) -> T {
        work(&self.0.world.keys)
    }

    fn controls(&self) -> Arc<Controls> {
        Arc::default()
    }

    fn warn(&self, _: &'static str, _: Option<SetId>, _: &Failure) {}

    fn alarm_lost_commits(&self, reused: Option<Id>) {
        panic!("a false alarm for {reused:?}: {NO_LOST_COMMITS}");
    }
}

impl LedgerStorage for Handle {
    type Receipt = u64;

    async fn transact(
        &self,
        wanted: &ReadSet,
        now: impl Fn() -> Time,
        decide: impl FnOnce(Rows, Time) -> Decision,
    ) -> Result<Decision, Failure> {
        let world = &self.0.world;
        let (open, rows) = Open::begin(world, wanted).await?;
        let now = now();
        let (postings, decided) = decide(rows, now);
        let requests = if decided.is_empty() { Vec::new() } else { self.0.batch.borrow().clone() };
        let is_settlement = !wanted.writers.is_empty();
        let commit = Commit { open, postings, requests, decided, is_settlement, now };
        world.transact_with_locks(async |world| commit.run(world).await).await?
    }

    async fn await_writers(&self) -> Result<(), Failure> {
        self.0.world.transact_with_locks(async |world| ledger::await_writers(world).await).await?
    }

    fn outage(&self) -> Outage {
        Outage::Unavailable
    }

    async fn due_coupons(
        &self,
        now: Time,
        coupons_max: usize,
        holds_max: usize,
    ) -> Result<(Vec<ShareId>, Vec<Id>), Failure> {
        let (mut coupons, mut holds) = self.0.world.query(move |it| it.ledger.due(now)).await?;
        coupons.truncate(coupons_max);
        holds.truncate(holds_max);
        Ok((coupons, holds))
    }

    /// The real limit is more than a seed ever has pending, so some reads stop at a lower one.
    async fn pending_amendments(
        &self,
        envelope: Id,
        last: u32,
    ) -> Result<Vec<AmendmentRow>, Failure> {
        let limit = self.0.world.pick(&[1, 16]);
        let read = move |database: &Database| {
            let pending = database.ledger.amendments.pending();
            let own = pending.filter(|it| it.envelope == envelope && it.amendment.number <= last);
            own.take(limit).cloned().collect()
        };
        self.0.world.query(read).await
    }

    async fn amendment_answer(
        &self,
        envelope: Id,
        number: u32,
    ) -> Result<Option<Document>, Failure> {
        self.0.world.query(move |it| it.ledger.amendments.answer(envelope, number)).await
    }

    async fn amendments_before(&self, time: Time) -> Result<Vec<(Time, Id, u32)>, Failure> {
        let old = self.0.world.query(move |it| it.ledger.amendments.pending_before(time)).await?;
        old.iter().for_each(|_| self.0.world.note("amendment abandoned"));
        Ok(old)
    }

    async fn placements(&self, ids: &[u64]) -> Result<Vec<(u64, Vec<NewLog>)>, Failure> {
        let ids = ids.to_vec();
        self.0.world.query(move |database| database.ledger.pending(|id, _| ids.contains(&id))).await
    }

    async fn placements_before(&self, time: Time) -> Result<Vec<(u64, Vec<NewLog>)>, Failure> {
        let world = &self.0.world;
        let old = world.query(move |database| database.ledger.pending(|_, at| at < time)).await?;
        if old.iter().any(|(_, logs)| world.database.borrow().row(logs[0].page.log).is_none()) {
            world.note("placement rolled forward");
        }
        Ok(old)
    }

    async fn placements_of(&self, wanted: &ReadSet) -> Result<Vec<Option<u64>>, Failure> {
        let (wanted, mut rows) = (wanted.clone(), Rows::default());
        let read = move |database: &Database| {
            database.ledger.read_unlocked(&wanted, &mut rows);
            rows
        };
        let rows = self.0.world.query(read).await?;
        let of_keys = rows.requests.values().map(|request| request.placement);
        Ok(of_keys.chain(rows.payments.values().map(|(_, placement)| *placement)).collect())
    }

    fn receipt(id: u64, _: &[NewLog]) -> u64 {
        id
    }

    async fn delete_placements(&self, placed: &[u64]) -> Result<(), Failure> {
        let placed = placed.to_vec();
        let delete = move |world: &World| {
            world.database.borrow_mut().ledger.placements.retain(|id, _| !placed.contains(id));
        };
        self.0.world.transact(delete).await
    }

    async fn renumber(
        &self,
        _: u64,
        _: &[NewLog],
        _: Time,
        _: impl FnOnce(&Rows) -> Result<Renumbering, Failure>,
    ) -> Result<(), Failure> {
        unreachable!("{NO_LOST_COMMITS}")
    }
}

impl InboxStorage for Handle {
    /// The real limit is more than a seed ever has waiting, so most reads stop at a lower one.
    async fn waiting(
        &self,
        after: InboxKey,
        entries_max: u32,
    ) -> Result<(Vec<Waiting>, bool), Failure> {
        let entries_max = self.0.world.pick(&[1, 4, 30, entries_max]);
        self.0.world.query(move |database| database.ledger.waiting(after, entries_max)).await
    }

    async fn fold(&self, fold: &Fold) -> Result<(), Failure> {
        let fold = fold.clone();
        self.0.world.transact_with_locks(async |world| ledger::fold(world, fold).await).await?
    }
}

impl SetDirectory for Handle {
    type Set = Set;

    fn get_if_up(&self, number: SetId) -> Option<Arc<Set>> {
        let world = self.0.world.clone();
        (!world.is_database_down()).then(|| Arc::new(Set { world, number }))
    }

    fn choose(&self) -> Option<(SetId, u8)> {
        let world = &self.0.world;
        let set = world.draw(0..=u64::from(world.sets) - 1) as SetId;
        Some((set, world.sets - set))
    }
}

impl SetStorage for Set {
    async fn place(&self, logs: &[&NewLog]) -> Result<(), Failure> {
        assert!(logs.iter().all(|new_log| new_log.page.log.set() == self.number), "the wrong SET");
        let logs = logs.iter().copied().cloned().collect();
        self.world.transact(|world| world.database.borrow_mut().place(logs, world)).await
    }

    /// Others may commit between the reading of the rows and of the pages.
    async fn load(&self, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Failure> {
        let logs: Vec<_> = fetches.iter().map(|fetch| fetch.log).collect();
        let rows: Vec<_> = self
            .world
            .query(|database| logs.into_iter().map(|it| database.row(it)).collect())
            .await?;
        self.world.travel().await;
        let database = self.world.database.borrow();
        let with_pages = |(fetch, row): (&Fetch, Option<Stored>)| {
            row.map(|row| Stored { pages: database.pages(*fetch), ..row })
        };
        Ok(fetches.iter().zip(rows).map(with_pages).collect())
    }

    async fn due_logs(
        &self,
        now: Time,
        after: Option<(Time, LogId)>,
        limit: usize,
    ) -> Result<Vec<(Time, LogId)>, Failure> {
        let due = self.world.query(move |database| database.due(now)).await?.into_iter();
        Ok(due.filter(|&it| it.1.set() == self.number && Some(it) > after).take(limit).collect())
    }

    async fn is_archived(&self, _: &[&NewLog]) -> Result<bool, Failure> {
        Ok(false)
    }

    async fn last_archived_day(&self) -> Result<Option<i64>, Failure> {
        Ok(None)
    }

    async fn latest_ids(&self, _: Time, _: SetId) -> Result<Vec<Id>, Failure> {
        unreachable!("{NO_LOST_COMMITS}")
    }
}
