//! What a workflow needs from the databases. Each method that writes is one transaction.

use std::sync::Arc;

use hongbao_types::{Document, Id, LogId, SetId, ShareId, Time};

use super::Failure;
use crate::{
    engine::{Fetch, Outage, Stored},
    format::NewLog,
    ledger::{
        AmendmentRow, Decided, Fold, InboxKey, Postings, ReadSet, Renumbering, Rows, Waiting,
    },
};

/// What a ledger transaction writes, and its answers if it decided ledger requests.
pub type Decision = (Postings, Vec<Decided>);

pub trait LedgerStorage {
    /// Names one placement for good. Its id does not: a ledger that has lost commits reuses ids.
    type Receipt;

    /// Reads the `wanted` rows under lock, calls `decide`, and commits its postings.
    ///
    /// It is `Rejected` as a duplicate if another transaction has meanwhile stored one of its keys,
    /// payments, new wallets or amendments' numbers. It is also `Rejected` if another has finished one
    /// of its amendments.
    async fn transact(
        &self,
        wanted: &ReadSet,
        now: impl Fn() -> Time,
        decide: impl FnOnce(Rows, Time) -> Decision,
    ) -> Result<Decision, Failure>;
    /// Waits until every transaction of ledger requests that has begun has ended. That settles any
    /// doubt about an earlier commit, and every later decision reads the clock after this call.
    async fn await_writers(&self) -> Result<(), Failure>;
    /// What to tell a caller whose request had no effect.
    fn outage(&self) -> Outage;
    /// Some of the coupons that have expired and have not been swept, and of the overdue holds.
    async fn due_coupons(
        &self,
        now: Time,
        coupons_max: usize,
        holds_max: usize,
    ) -> Result<(Vec<ShareId>, Vec<Id>), Failure>;

    /// The first few of an envelope's unfinished amendments, in order, with numbers up to `last`.
    async fn pending_amendments(
        &self,
        envelope: Id,
        last: u32,
    ) -> Result<Vec<AmendmentRow>, Failure>;
    /// `None` until the amendment is finished.
    async fn amendment_answer(
        &self,
        envelope: Id,
        number: u32,
    ) -> Result<Option<Document>, Failure>;
    /// The time, envelope and number of some unfinished amendments that were accepted before `time`.
    async fn amendments_before(&self, time: Time) -> Result<Vec<(Time, Id, u32)>, Failure>;

    /// Those of these placements that the ledger still holds.
    async fn placements(&self, ids: &[u64]) -> Result<Vec<(u64, Vec<NewLog>)>, Failure>;
    /// Some or all of the placements that were made before `time`.
    async fn placements_before(&self, time: Time) -> Result<Vec<(u64, Vec<NewLog>)>, Failure>;
    /// The placement of each stored request that has one of the wanted keys or payments.
    async fn placements_of(&self, wanted: &ReadSet) -> Result<Vec<Option<u64>>, Failure>;
    fn receipt(id: u64, logs: &[NewLog]) -> Self::Receipt;
    async fn delete_placements(&self, placed: &[Self::Receipt]) -> Result<(), Failure>;
    /// Replaces a placement, and its logs' ids in every row. `Rejected` if the placement is gone.
    async fn renumber(
        &self,
        id: u64,
        logs: &[NewLog],
        now: Time,
        decide: impl FnOnce(&Rows) -> Result<Renumbering, Failure>,
    ) -> Result<(), Failure>;
}

pub trait InboxStorage {
    /// The rows that follow `after`, with about `entries_max` entries, and whether they are the last.
    async fn waiting(
        &self,
        after: InboxKey,
        entries_max: u32,
    ) -> Result<(Vec<Waiting>, bool), Failure>;
    /// `Rejected` if an inbox row is gone, and as a duplicate if an entry has a row already.
    async fn fold(&self, fold: &Fold) -> Result<(), Failure>;
}

pub trait SetStorage {
    /// Creates those of the logs that are missing. If another log has one of their ids, or their
    /// day is archived, it creates none and is `Rejected`.
    async fn place(&self, logs: &[&NewLog]) -> Result<(), Failure>;
    async fn load(&self, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Failure>;
    /// Up to `limit` logs that were due by `now`, in order, starting beyond `after`.
    async fn due_logs(
        &self,
        now: Time,
        after: Option<(Time, LogId)>,
        limit: usize,
    ) -> Result<Vec<(Time, LogId)>, Failure>;
    /// Whether an archived day overlaps the range of these logs' ids.
    async fn is_archived(&self, logs: &[&NewLog]) -> Result<bool, Failure>;
    async fn last_archived_day(&self) -> Result<Option<i64>, Failure>;
    /// Of each kind, the id with the highest serial among those of this day and first SET.
    async fn latest_ids(&self, at: Time, first_set: SetId) -> Result<Vec<Id>, Failure>;
}

/// The SETs that a daemon knows, and their health.
pub trait SetDirectory {
    type Set: SetStorage;

    /// `None` if the SET is unknown or down.
    fn get_if_up(&self, number: SetId) -> Option<Arc<Self::Set>>;
    /// A SET for new logs, and how many usable SETs there are in a row, starting with it.
    fn choose(&self) -> Option<(SetId, u8)>;
}
