//! What operators have set. Every change takes the next version under the lock of one row, so a
//! daemon that knows one version needs to read only the blocks that changed after it.

use ahash::AHashMap;
use hongbao_types::{
    Amount, BlockView, Caps, Class, Controls, Paging, Paused, Settings, Time, UserId, UtcOffset,
};

use crate::{
    Database, Failure,
    results::{Row, from_row},
    sql::{Json, list, or_true, sql},
};

from_row! { BlockView { user, blocked_at } }
from_row! { Settings { paused, caps } }
from_row! { Paused { lists, sends, claims } }
from_row! {
    Caps: |row| {
        let mut cap = || Some(row.get::<Option<u64>>()?.and_then(Amount::new));
        let (envelope_total, daily_total, daily_count) = (cap()?, cap()?, row.get()?);
        let utc_offset = row.get::<Option<i64>>()?.map(|minutes| UtcOffset { minutes: minutes as i16 });
        Some(Self { envelope_total, daily_total, daily_count, utc_offset, exempt_senders: row.json() })
    };
}

/// The current controls, or `None` if `known` is still current.
pub async fn read(ledger: &Database, known: &Controls) -> Result<Option<Controls>, Failure> {
    let sql = sql! {
        "SELECT version, pause_lists, pause_sends, pause_claims, \
        envelope_total, daily_total, daily_count, utc_offset_minutes, \
        IF(version = {known}, NULL, exempt_senders) FROM controls WHERE id = 1",
        known = known.version
    };
    let (version, settings) = ledger.run_idempotent(sql).await?.one("row of `controls`")?;
    if known.version == version {
        return Ok(None);
    }

    // The version goes back when the ledger is restored from a backup. All is then read again.
    let mut controls = if version > known.version { known.clone() } else { Controls::default() };
    let sql = sql! {
        "SELECT user, is_blocked FROM blocks WHERE version > {known} {filter}",
        known = controls.version, filter = if controls.version == 0 { "AND is_blocked = 1" } else { "" }
    };
    for (user, is_blocked) in ledger.run_idempotent(sql).await?.rows::<(UserId, bool)>("block")? {
        match is_blocked {
            true => controls.blocked.insert(user),
            false => controls.blocked.remove(&user),
        };
    }
    Ok(Some(Controls { version, settings, ..controls }))
}

pub async fn pause(ledger: &Database, class: Class, is_paused: bool) -> Result<(), Failure> {
    let sql = sql! {
        "UPDATE controls SET version = version + 1, pause_{class} = {is_paused} WHERE id = 1",
        class = class.name(), is_paused
    };
    ledger.run(sql).await.map(drop)
}

pub async fn set_caps(ledger: &Database, caps: &Caps) -> Result<(), Failure> {
    let sql = sql! {
        "UPDATE controls SET version = version + 1, envelope_total = {envelope}, \
         daily_total = {total}, daily_count = {count}, utc_offset_minutes = {offset}, \
         exempt_senders = {exempt} WHERE id = 1",
        envelope = caps.envelope_total, total = caps.daily_total, count = caps.daily_count,
        offset = caps.utc_offset.map(|it| i64::from(it.minutes)), exempt = caps.exempt_senders.as_ref().map(Json)
    };
    ledger.run(sql).await.map(drop)
}

/// Blocks the users from `since`, except those that are blocked already. `None` unblocks.
pub async fn block(
    ledger: &Database,
    users: &[UserId],
    since: Option<Time>,
) -> Result<(), Failure> {
    // A subquery in each of a thousand rows would take OceanBase seconds to plan.
    let version = "@version";
    let sql = sql! {
        "BEGIN; UPDATE controls SET version = version + 1 WHERE id = 1; \
         SELECT version INTO {version} FROM controls WHERE id = 1; \
         INSERT INTO blocks (user,is_blocked,since,version) VALUES {rows} \
           ON DUPLICATE KEY UPDATE version = VALUES(version), is_blocked = VALUES(is_blocked), \
           since = IF(VALUES(since) IS NULL, NULL, COALESCE(since, VALUES(since))); \
         COMMIT",
        version, rows = list(users.iter().map(|user| (user, since.is_some(), since, version)))
    };
    ledger.run(sql).await.map(drop)
}

/// One for each of the users, in their order.
pub async fn blocks_of(ledger: &Database, users: &[UserId]) -> Result<Vec<BlockView>, Failure> {
    let sql = sql!(
        "SELECT user, since FROM blocks WHERE is_blocked = 1 AND user IN ({users})",
        users = list(users)
    );
    let since: AHashMap<UserId, Time> =
        ledger.run_idempotent(sql).await?.parse("block", Row::get)?;
    Ok(users
        .iter()
        .map(|&user| BlockView { user, blocked_at: since.get(&user).copied() })
        .collect())
}

/// Up to `limit + 1` blocked users, in the order of their bytes.
pub async fn blocks(ledger: &Database, paging: Paging<UserId>) -> Result<Vec<BlockView>, Failure> {
    let sql = sql! {
        "SELECT user, since FROM blocks FORCE INDEX (blocked) \
         WHERE is_blocked = 1 AND {after} ORDER BY user LIMIT {limit}",
        after = or_true(paging.cursor.map(|user| sql!("user > {user}", user))), limit = paging.limit + 1
    };
    ledger.run_idempotent(sql).await?.rows("block")
}
