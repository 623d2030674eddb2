//! The workflows' storage traits, on MySQL.

use std::sync::Arc;

use hongbao_rules::{
    engine::{Fetch, Outage, Stored},
    format::NewLog,
    ledger::{AmendmentRow, ReadSet, Renumbering, Rows},
    workflows::{Decision, LedgerStorage, SetStorage},
};
use hongbao_types::{Document, Id, LogId, SetId, ShareId, Time};

use crate::{
    Database, Failure, amendment, archive,
    coupon::{self, Templates},
    ledger, load,
    placement::{self, Receipt, Selection},
};

/// The ledger's database, with a cache of the rows that never change.
pub struct LedgerDatabase {
    pub database: Arc<Database>,
    pub templates: Templates,
}

impl LedgerStorage for LedgerDatabase {
    type Receipt = Receipt;

    async fn transact(
        &self,
        wanted: &ReadSet,
        now: impl Fn() -> Time,
        decide: impl FnOnce(Rows, Time) -> Decision,
    ) -> Result<Decision, Failure> {
        ledger::transact(&self.database, &self.templates, wanted, now, decide).await
    }

    async fn await_writers(&self) -> Result<(), Failure> {
        ledger::await_writers(&self.database).await
    }

    fn outage(&self) -> Outage {
        self.database.outage()
    }

    async fn due_coupons(
        &self,
        now: Time,
        coupons_max: usize,
        holds_max: usize,
    ) -> Result<(Vec<ShareId>, Vec<Id>), Failure> {
        coupon::due(&self.database, now, coupons_max, holds_max).await
    }

    async fn pending_amendments(
        &self,
        envelope: Id,
        last: u32,
    ) -> Result<Vec<AmendmentRow>, Failure> {
        amendment::pending(&self.database, envelope, last).await
    }

    async fn amendment_answer(
        &self,
        envelope: Id,
        number: u32,
    ) -> Result<Option<Document>, Failure> {
        amendment::answer(&self.database, envelope, number).await
    }

    async fn amendments_before(&self, time: Time) -> Result<Vec<(Time, Id, u32)>, Failure> {
        amendment::pending_before(&self.database, time).await
    }

    async fn placements(&self, ids: &[u64]) -> Result<Vec<(u64, Vec<NewLog>)>, Failure> {
        placement::pending(&self.database, Selection::Ids(ids)).await
    }

    async fn placements_before(&self, time: Time) -> Result<Vec<(u64, Vec<NewLog>)>, Failure> {
        placement::pending(&self.database, Selection::OlderThan(time)).await
    }

    async fn placements_of(&self, wanted: &ReadSet) -> Result<Vec<Option<u64>>, Failure> {
        placement::of_requests(&self.database, wanted).await
    }

    fn receipt(id: u64, logs: &[NewLog]) -> Receipt {
        Receipt::new(id, logs)
    }

    async fn delete_placements(&self, placed: &[Receipt]) -> Result<(), Failure> {
        placement::forget(&self.database, placed).await
    }

    async fn renumber(
        &self,
        id: u64,
        logs: &[NewLog],
        now: Time,
        decide: impl FnOnce(&Rows) -> Result<Renumbering, Failure>,
    ) -> Result<(), Failure> {
        placement::renumber(&self.database, id, logs, now, decide).await
    }
}

impl SetStorage for Database {
    async fn place(&self, logs: &[&NewLog]) -> Result<(), Failure> {
        placement::place(self, logs).await
    }

    async fn load(&self, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Failure> {
        load::load(self, fetches).await
    }

    async fn due_logs(
        &self,
        now: Time,
        after: Option<(Time, LogId)>,
        limit: usize,
    ) -> Result<Vec<(Time, LogId)>, Failure> {
        load::due(self, now, after, limit).await
    }

    async fn is_archived(&self, logs: &[&NewLog]) -> Result<bool, Failure> {
        let (first, last) = placement::id_range(logs);
        Ok(!archive::archived(self, first, last).await?.is_empty())
    }

    async fn last_archived_day(&self) -> Result<Option<i64>, Failure> {
        Ok(archive::archived(self, 0, u64::MAX).await?.last().map(|archived| archived.day))
    }

    async fn latest_ids(&self, at: Time, first_set: SetId) -> Result<Vec<Id>, Failure> {
        placement::latest_ids(self, at, first_set).await
    }
}
