//! Stands in for `src/tasks`: it does a shard's jobs, and runs the real workflows.

use std::{mem, rc::Rc, sync::Arc};

use hongbao_rules::{
    engine::{CommitOutcome, Fetch, Job, Lane, Outage, PageWrite, Report},
    format::{SLOTS, Slot},
    ledger::{self, LedgerRequest, Unposted},
    workflows::{
        self, Failure, Placer, SetStorage, amend, campaign, checkout, expiry, fold::Folder,
        send::Batcher,
    },
};
use hongbao_types::{Code, Id, IdempotencyKey, NewAmendment, Reply, SetId};
use tokio::sync::{
    mpsc::UnboundedReceiver,
    oneshot::{self, Sender},
};

use crate::{
    daemon::Daemon,
    host::{Handle, Set},
    world::World,
};

type Ledger = workflows::Ledger<Handle, Handle>;

/// A ledger request, and where its answer goes.
pub type Queued = (Sender<Reply>, LedgerRequest);

impl Daemon {
    #[expect(
        clippy::arc_with_non_send_sync,
        reason = "the workflows take an `Arc`, for the daemon"
    )]
    pub fn start_tasks(self: &Rc<Self>, queue: UnboundedReceiver<Queued>) {
        let ledger = Arc::new(Ledger::new(Handle::shared(self), Handle(self.clone())));
        let placer = Rc::new(Placer::new(ledger.clone(), Handle::shared(self)));
        for set in 0..self.world.sets {
            let handle = Handle(self.clone());
            self.spawn(async move |_| expiry::sweep_logs(&handle, &handle, set).await);
        }
        let (for_settling, for_coupons, roller) = (ledger.clone(), ledger.clone(), placer.clone());
        self.every(300, async move |daemon| daemon.settle(&for_settling).await);
        // Where folding is rare, debits must find their money in the inbox.
        self.every(self.world.pick(&[100, 500, 3_000]), async |daemon| daemon.fold().await);
        self.spawn(async move |_| expiry::sweep_coupons(&for_coupons).await);
        let for_amending = ledger.clone();
        self.spawn(async move |_| amend::roll_forward(&for_amending).await);
        self.spawn(async move |_| roller.roll_forward().await);
        self.spawn(async move |daemon| daemon.write_ledger(queue, ledger, placer).await);
    }

    /// `None` if the daemon dies first.
    pub async fn amend(
        self: &Rc<Self>,
        envelope: Id,
        key: Option<IdempotencyKey>,
        changes: NewAmendment,
    ) -> Option<Reply> {
        let (answer, reply) = oneshot::channel();
        self.spawn(async move |daemon| {
            let host = Handle(daemon.clone());
            let action = match amend::prepare(&host, envelope, changes, "operator".into()).await {
                Ok(action) => action,
                Err(refusal) => return drop(answer.send(refusal.into())),
            };
            if let Some(reply) = daemon.submit(LedgerRequest { key, action }).await {
                let ledger = Ledger::new(Handle::shared(daemon), host);
                _ = answer.send(amend::conclude(&ledger, reply).await);
            }
        });
        reply.await.ok()
    }

    pub async fn work(self: &Rc<Self>, job: Job) {
        match job {
            Job::Commit { set, lane, mut changes } => {
                // Logs that have to wait for a permit follow in a transaction of their own.
                let permitted = self.world.draw(1..=4 * changes.len() as u64) as usize;
                let rest = changes.split_off(permitted.min(changes.len()));
                self.commit(set, Some(lane), changes).await;
                if !rest.is_empty() {
                    self.commit(set, None, rest).await;
                }
            }
            Job::Load { set, fetches } => {
                let logs = fetches.iter().map(|fetch| fetch.log).collect();
                let found = Set { world: self.world.clone(), number: set }.load(&fetches).await;
                let found = found.map_err(|_| Outage::Unavailable);
                self.report(Report::Load { set, logs, found }).await;
            }
            Job::Refill(log) => {
                _ = campaign::advance(&Handle(self.clone()), log.id(), Some(log.part())).await;
                self.world.pause(1..=50).await;
                self.report(Report::Refill(log)).await;
            }
            Job::Emptied(id) => {
                self.world.note("part emptied");
                _ = campaign::advance(&Handle(self.clone()), id, None).await;
            }
            Job::Quarantined(log, cause) => panic!("a false alarm for {log}: {cause}"),
        }
    }

    async fn commit(self: &Rc<Self>, set: SetId, frees: Option<Lane>, changes: Vec<PageWrite>) {
        let logs = changes.iter().map(|change| change.page.log).collect();
        let sent_ms = self.world.clock.now_ms();
        let is_deadlocked = self.world.chance(self.world.faults.get().refused);
        let commit = move |world: &World| {
            let is_committed = !is_deadlocked && world.database.borrow_mut().commit(changes, world);
            if is_committed && world.clock.now_ms() > sent_ms + 300 {
                world.note("late commit");
            }
            is_committed
        };
        let outcome = match self.world.transact(commit).await {
            Ok(true) => CommitOutcome::Committed,
            Ok(false) | Err(Failure::Rejected { .. }) => CommitOutcome::Rejected,
            Err(Failure::Unavailable(_)) => CommitOutcome::Unavailable(Outage::Unavailable),
            Err(Failure::InDoubt(_)) => CommitOutcome::InDoubt,
        };
        self.report(Report::Commit { set, frees, logs, outcome }).await;
    }

    /// Takes no lock on the outbox, as if it were lost at once, so daemons settle the same pages.
    async fn settle(&self, ledger: &Ledger) {
        let world = &self.world;
        let (mut taken, mut events) = (Vec::new(), Vec::new());
        for &(log, from) in world.database.borrow().outbox.iter().filter(|_| world.chance(80)) {
            let page = &world.database.borrow().pages(Fetch { log, from, pages_max: 1 })[0];
            events.extend(ledger::events_of(log, world.keys.open(page).expect("it is signed")));
            taken.push((log, from));
        }
        if !taken.is_empty() && ledger.post_events(events).await.is_ok() {
            let delete = move |world: &World| {
                taken.iter().for_each(|page| _ = world.database.borrow_mut().outbox.remove(page));
            };
            _ = world.transact(delete).await;
        }
    }

    /// One sweep of the inbox.
    async fn fold(self: &Rc<Self>) {
        let (storage, mut folder) = (Handle(self.clone()), Folder::starting_at(0));
        loop {
            match folder.step(&storage).await {
                Ok(folded) => {
                    assert_eq!(folded.bad_rows, 0, "a false alarm for the inbox");
                    if folded.is_at_end {
                        return;
                    }
                }
                Err(Failure::Rejected { .. }) => {
                    folder = Folder::starting_at(self.world.draw(0..=u64::from(SLOTS) - 1) as Slot);
                }
                Err(_) => return,
            }
            self.awake().await;
        }
    }

    async fn write_ledger(
        self: &Rc<Self>,
        mut queue: UnboundedReceiver<Queued>,
        ledger: Arc<Ledger>,
        placer: Rc<Placer<Handle, Handle, Handle>>,
    ) {
        let answer = |replies: Vec<(Sender<Reply>, Reply)>| {
            replies.into_iter().for_each(|(to, reply)| _ = to.send(reply));
        };
        let (sets, rng) = (Handle::shared(self), self.world.fork_rng());
        let mut batcher = Batcher { ledger, sets, shares_max: u64::MAX, rng };
        while let Some(first) = queue.recv().await {
            self.world.pause(0..=4).await;
            self.awake().await;
            let mut batch = vec![first];
            batch.extend(std::iter::from_fn(|| queue.try_recv().ok()));
            self.batch.replace(batch.iter().map(|(_, request)| request.clone()).collect());
            match batcher.commit(batch).await {
                Ok(mut batch) => {
                    for (to, request, coupons) in mem::take(&mut batch.set_aside) {
                        let (ledger, queued) = (batcher.ledger.clone(), (to, request));
                        self.spawn(async move |it| it.post_early(&ledger, queued, &coupons).await);
                    }
                    let placer = placer.clone();
                    self.spawn(async move |_| answer(placer.place_and_answer(batch).await));
                }
                Err(refusals) => answer(refusals),
            }
        }
    }

    /// Posts the coupons that a checkout has named, and queues the checkout again.
    async fn post_early(self: &Rc<Self>, ledger: &Ledger, queued: Queued, coupons: &[Unposted]) {
        let posted = match checkout::fetch(&Handle(self.clone()), coupons).await {
            Ok(events) => checkout::post(ledger, events).await,
            Err(refusal) => Err(refusal),
        };
        if let Err(refusal) = posted {
            assert_eq!(refusal.code, Code::Busy, "callers name only coupons that were won");
            _ = queued.0.send(refusal.into());
        } else {
            self.world.note("coupon posted early");
            _ = self.queue.send(queued);
        }
    }
}
