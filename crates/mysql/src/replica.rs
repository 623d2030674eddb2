//! Read replicas, and the only queries that may go to one.
//!
//! A replica's [`Database`] never leaves this module, so no other SQL can be given it. Callers get a
//! [`Reader`], and only in return for a [`Position`] of the primary that the replica has applied.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use hongbao_rules::{
    format::{Entry, Envelopes, Event, Page, RowState},
    ledger::{Boundary, CouponReadSet, Mark},
};
use hongbao_types::{
    Coupon, CouponRank, CouponState, EntryFilter, Id, MoneyKind, OrderId, Paging, Payout,
    Redemption, Refusal, SetId, Span, Summary, Text, Time, UserId,
};
use tokio::sync::Mutex;

use crate::{
    Database, Failure, Transport, coupon, feed, holders, outbox, payout, purge, search,
    sql::{Quoted, sql},
    statement,
    summary::Runs,
    wallet,
};

/// The database's id, whether its commits get global transaction ids (GTIDs), and those so far.
/// MariaDB skips the first kind of comment, and MySQL the second.
const SELECT_POSITION: &str = "SELECT value, @@log_bin AND @@sql_log_bin \
    /*!80000 AND @@global.gtid_mode = 'ON', @@global.gtid_executed */ \
    /*M! , @@global.gtid_binlog_pos */ FROM meta WHERE name = 'id'";

/// All that a primary had committed at some instant.
pub struct Position {
    database_id: Vec<u8>,
    gtids: Vec<u8>,
}

/// The server that takes a database's writes, as its replicas' readers see it.
pub struct Primary {
    reader: Reader,
    /// The last query for the position. Only the holder of this lock may make the next.
    latest: Mutex<Option<Asked>>,
}

struct Asked {
    began_at: Instant,
    answer: Result<Arc<Position>, String>,
}

pub struct Replica(Reader);

/// A server that is known to have all that was committed before the request came.
#[derive(Clone)]
pub struct Reader {
    database: Arc<Database>,
    /// Each server has its own: rows that one has summed may still be in another's inbox.
    runs: Arc<Runs>,
}

impl Primary {
    pub fn new(database: Arc<Database>) -> Self {
        Self { reader: Reader { database, runs: Arc::default() }, latest: Mutex::default() }
    }

    pub fn reader(&self) -> Reader {
        self.reader.clone()
    }

    /// A position from after this call began, or why there is none. All the calls that are waiting
    /// when a query begins share its answer.
    pub async fn position(&self) -> Result<Arc<Position>, String> {
        let called_at = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some(asked) = latest.as_ref().filter(|asked| asked.began_at > called_at) {
            return asked.answer.clone();
        }
        let began_at = Instant::now();
        let answer = match self.ask().await {
            Ok((database_id, true, gtids)) => Ok(Arc::new(Position { database_id, gtids })),
            Ok(_) => {
                Err("the primary has no GTIDs; turn on log_bin, and on MySQL gtid_mode".into())
            }
            Err(failure) => Err(format!("the primary does not give its position: {failure}")),
        };
        latest.insert(Asked { began_at, answer }).answer.clone()
    }

    async fn ask(&self) -> Result<(Vec<u8>, bool, Vec<u8>), Failure> {
        self.reader.database.run_idempotent(SELECT_POSITION).await?.one("position")
    }
}

impl Replica {
    pub fn new(url: &str, transport: &Transport) -> anyhow::Result<Self> {
        let database = Arc::new(Database::replica(url, transport)?);
        Ok(Self(Reader { database, runs: Arc::default() }))
    }

    /// Its address, without the credentials.
    pub fn name(&self) -> String {
        self.0.database.name()
    }

    /// `None` if it has not applied the position within `wait`.
    pub async fn reader_at(
        &self,
        position: &Position,
        wait: Duration,
    ) -> Result<Option<Reader>, Failure> {
        // MariaDB compares only the sequence numbers, which another deployment's may well exceed.
        // To MySQL, a wait of zero has no end.
        let sql = sql! {
            "SELECT value FROM meta WHERE name = 'id'; \
             SELECT /*!80000 WAIT_FOR_EXECUTED_GTID_SET */ /*M! MASTER_GTID_WAIT */ \
               ({gtids}, {wait_ms} / 1000) <=> 0",
            gtids = Quoted(&position.gtids), wait_ms = (wait.as_millis() as u64).max(1)
        };
        let mut results = self.0.database.run_idempotent(sql).await?;
        if results.first::<Vec<u8>>()?.as_ref() != Some(&position.database_id) {
            return Err(Failure::Unavailable("it is not a copy of this database".into()));
        }
        Ok(results.one::<bool>("wait")?.then(|| self.0.clone()))
    }
}

/// Gives [`Reader`] a method for each of these queries.
macro_rules! queries {
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty = $query:path;)+) => {$(
        #[doc = concat!("Runs `", stringify!($query), "`.")]
        pub async fn $name(&self, $($argument: $type),*) -> Result<$answer, Failure> {
            $query(&self.database, $($argument),*).await
        }
    )+};
}

/// Add a query here only if its answer is shown to the caller, and decides nothing.
impl Reader {
    queries! {
        purged() -> Boundary = purge::boundary;
        events_of(span: Span, money: Option<MoneyKind>) -> Range<u64> = statement::events_of;
        events_after(after: u64, limit: usize) -> Vec<Event> = feed::after;
        entries(user: &UserId, filter: EntryFilter, events: Range<u64>, paging: Paging<u64>)
            -> Vec<(u64, Entry)> = wallet::entries;
        orders(user: &UserId, paging: Paging<u64>) -> Vec<(u64, OrderId)> = wallet::orders;
        coupons(user: &UserId, state: CouponState, paging: Paging<CouponRank>, now: Time)
            -> Vec<Coupon> = holders::list;
        payout_progress(entries: &[(String, u64)]) -> Vec<(Payout, Option<String>)> = payout::progress;
        failed_payouts(paging: &Paging<Text>) -> Vec<payout::Failed> = payout::failed;
        marked(marks: &[Mark], before: u64, limit: usize) -> Vec<Id> = search::marked;
        funded_by(payment_id: &Text) -> Option<Id> = search::funded_by;
        envelopes_in(state: RowState, before: u64, limit: usize) -> Vec<Id> = search::envelopes_in;
        sales_in(set: SetId, state: RowState, before: u64, limit: usize) -> Vec<Id> = search::sales_in;
        unsettled_pages_naming(user: &UserId) -> Vec<Page> = outbox::pages_naming;
    }

    /// What the ledger knows of those of these ids that are envelopes.
    pub async fn envelopes(&self, ids: Vec<Id>) -> Result<Envelopes, Failure> {
        search::envelopes(&self.database, ids.into_iter()).await
    }

    /// Those of these redemptions that exist, in the same order.
    pub async fn redemptions(&self, ids: &[Id]) -> Result<Vec<Redemption>, Failure> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let wanted =
            CouponReadSet { redemptions: ids.iter().copied().collect(), ..Default::default() };
        let mut rows = coupon::read(&self.database, &wanted).await?;
        Ok(ids.iter().filter_map(|id| rows.redemptions.remove(id)).collect())
    }

    /// In the rare case that it must first fold the user's entries, it fails on a replica.
    pub async fn summary(
        &self,
        user: &UserId,
        span: Span,
    ) -> Result<Result<Summary, Refusal>, Failure> {
        purge::sums::summary(&self.runs, &self.database, user, span).await
    }
}
