//! Reads the ledger's tables in key order.

use hongbao_rules::ledger::{Counters, Posted};
use hongbao_types::{Flow, Id, LogId};

use crate::{
    Database, Failure,
    feed::Commit,
    ledger::SELECT_COUNTERS,
    results::{Results, from_row},
    sql::{BEGIN_SNAPSHOT, BY_KEY, Sql, compare, or_true, sql},
    statement::Bucket,
};

/// A chunk with fewer rows than this is the last.
pub const CHUNK_ROWS: usize = 8_192;
/// Lower than for other tables, because the answer to a checkout may list a thousand coupons.
const REQUESTS_MAX: usize = 512;
/// Enough for an envelope's id, token, sender and total, without its thousands of recipients.
const ANSWER_BYTES: usize = 512;

/// The bytes in a `user` column, which may not be a valid user id.
pub type RawUser = Vec<u8>;

/// A ledger request, from the table `orders`.
pub struct RequestRow {
    pub number: u64,
    pub key: Vec<u8>,
    pub fingerprint: [u8; 16],
    pub status: u16,
    /// Only the beginning of the answer, unless it lists coupons.
    pub answer: Vec<u8>,
    pub id: Option<u64>,
    pub payment_id: Option<Vec<u8>>,
    /// Of the commit that stored it. Zero if that is not known, as in a request of format 1.
    pub version: u64,
}
from_row! { RequestRow { number, key, fingerprint, status, answer, id, payment_id, version } }

/// The statement's sums that follow `after`, and the number of the last event that they include.
pub async fn flows(
    ledger: &Database,
    after: Option<&Bucket>,
) -> Result<(Vec<(Bucket, Flow)>, u64), Failure> {
    let after = after.map(|(size, start, money)| {
        compare("size_ms, starts_at, money", ">", &[size, start, money])
    });
    let select = sql! {
        "SELECT size_ms,starts_at,money,funded,claimed,refunded FROM flow_rows \
         WHERE {after} ORDER BY size_ms, starts_at, money LIMIT {CHUNK_ROWS}",
        after = or_true(after), CHUNK_ROWS
    };
    let (counters, mut results) = read_with_counters(ledger, select).await?;
    Ok((results.rows("sum")?, counters.events))
}

/// The envelopes of coupons after this one, in order. Empty after the last.
pub async fn sponsored(ledger: &Database, after: Option<Id>) -> Result<Vec<Id>, Failure> {
    let sql = sql! {
        "SELECT envelope FROM sponsors WHERE envelope > {after} ORDER BY envelope LIMIT {CHUNK_ROWS}",
        after = after.map_or(0, Id::bits), CHUNK_ROWS
    };
    ledger.run_idempotent(sql).await?.rows("sponsor")
}

/// Runs `select`, and reads the ledger's counters from the same snapshot.
pub(super) async fn read_with_counters(
    ledger: &Database,
    select: Sql,
) -> Result<(Counters, Results), Failure> {
    let sql = sql!(
        "{BEGIN_SNAPSHOT};{SELECT_COUNTERS};{select};COMMIT",
        BEGIN_SNAPSHOT,
        SELECT_COUNTERS,
        select
    );
    let mut results = ledger.run_idempotent(sql).await?;
    Ok((results.one("row of `counters`")?, results))
}

/// How far a span of logs was posted at one instant.
pub struct PostedChunk {
    pub posted: Posted,
    /// The number of the last event then.
    pub as_of: u64,
    /// The span's last log, which never divides a bundle or a campaign. `None` for the last span.
    pub end: Option<LogId>,
}

/// The next span of logs after `after`.
pub async fn posted_after(ledger: &Database, after: Option<LogId>) -> Result<PostedChunk, Failure> {
    let after = after.map_or(0, |log| log.0);
    let sql = sql! {
        "SELECT log | 63 FROM posted WHERE log > {after} ORDER BY log LIMIT 1 OFFSET {CHUNK_ROWS}",
        after, CHUNK_ROWS
    };
    let end: Option<u64> = ledger.run_idempotent(sql).await?.first()?;
    let select = sql! {
        "SELECT log,ranges FROM posted WHERE log > {after} AND log <= {end}",
        after, end = end.unwrap_or(u64::MAX)
    };
    let (counters, results) = read_with_counters(ledger, select).await?;
    Ok(PostedChunk { posted: parse_posted(results)?, as_of: counters.events, end: end.map(LogId) })
}

pub async fn is_posted(ledger: &Database, (log, position): (LogId, u64)) -> Result<bool, Failure> {
    let sql = sql!("SELECT log,ranges FROM posted WHERE log = {log}", log = log.host().0);
    Ok(parse_posted(ledger.run_idempotent(sql).await?)?.contains((log, position)))
}

/// A malformed row is left out, so the audit reports its events as not posted.
fn parse_posted(mut results: Results) -> Result<Posted, Failure> {
    let mut posted = Posted::default();
    results.rows("row of `posted`")?.iter().for_each(|row| _ = posted.add_row(row));
    Ok(posted)
}

/// A few of the commits that lie beyond the ledger's own count of events. There should be none.
pub async fn commits_beyond_counters(ledger: &Database) -> Result<Vec<Commit>, Failure> {
    let sql = "SELECT batch,first,last FROM commits FORCE INDEX (by_last) \
        WHERE last > (SELECT events FROM counters WHERE id = 1) ORDER BY last LIMIT 16";
    ledger.run_idempotent(sql).await?.rows("row of `commits`")
}

pub async fn last_request(ledger: &Database) -> Result<u64, Failure> {
    ledger.run_idempotent("SELECT COALESCE(MAX(number), 0) FROM orders").await?.one("row")
}

/// The ledger requests after the one with this number. Empty after the last.
pub async fn requests(ledger: &Database, after: u64) -> Result<Vec<RequestRow>, Failure> {
    let sql = sql! {
        "SELECT {BY_KEY} number,idempotency_key,fingerprint,status, \
           IF(LOCATE('\"coupons\":', answer), answer, LEFT(answer,{ANSWER_BYTES})),id,payment_id,COALESCE(version,0) \
         FROM orders LEFT JOIN commits USING (batch) WHERE number > {after} ORDER BY number LIMIT {REQUESTS_MAX}",
        BY_KEY, ANSWER_BYTES, after, REQUESTS_MAX
    };
    ledger.run_idempotent(sql).await?.rows("ledger request")
}

/// The ids of the next placements. There are only a few, because each placement may be large.
pub async fn placements(ledger: &Database, after: u64) -> Result<Vec<u64>, Failure> {
    let sql = sql!("SELECT id FROM placements WHERE id > {after} ORDER BY id LIMIT 16", after);
    ledger.run_idempotent(sql).await?.rows("placement")
}
