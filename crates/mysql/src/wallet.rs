//! Wallets and entries. A user's are their rows, and what waits for them in the inbox.

use std::{cmp::Reverse, ops::Range};

use ahash::AHashMap;
use base64::{Engine, engine::general_purpose::STANDARD};
use hongbao_rules::{
    format::{Entry, Event, Slot, slot_of},
    ledger::{Note, NoteKind, Waiting},
};
use hongbao_types::{EntryFilter, EntryKind, Id, OrderId, Paging, Total, UserId, Wallet};

use crate::{
    Database, Failure, inbox,
    results::{Results, from_row},
    sql::{BEGIN_SNAPSHOT, BY_KEY, Joined, Json, Sql, Value, list, sql},
};

/// An entry's number in the feed, and then the entry.
pub(super) const ENTRY_COLUMNS: &str = "event,source,user,kind,attempt,position,amount,`external`,at,reference,payment_id,coupon_template";
from_row! {
    EntryKind: |row| EntryKind::from_number(row.get()?);
    Entry: |row| {
        let (source, user, kind, attempt, position) = row.get()?;
        let (amount, external, at, reference, payment_id) = row.get()?;
        let coupon = row.get::<Option<u64>>()?.and_then(Id::from_bits);
        Some(Self { source, user, kind, attempt, position, amount, external, at, reference, payment_id, coupon })
    };
}

pub(super) const WALLET_COLUMNS: &str =
    "balance,sent_count,sent_amount,received_count,received_amount";
from_row! { Wallet { balance, sent, received } }
from_row! { Total { count, amount } }
from_row! { OrderId { sale, number } }

/// What to add to a wallet.
type Change = (Slot, UserId, Wallet);

/// A table `j` of slots `s` and users `u`, in the order in which wallets are locked. The users are
/// in base64, because older MariaDB does not unescape JSON_TABLE's strings.
pub(super) fn user_table<'a>(users: impl IntoIterator<Item = &'a UserId>) -> Sql {
    let mut keys: Vec<_> = users.into_iter().map(|user| (slot_of(user.as_bytes()), user)).collect();
    keys.sort_unstable();
    let keys: Vec<_> =
        keys.into_iter().map(|(slot, user)| (slot, STANDARD.encode(&**user))).collect();
    sql! {
        "JSON_TABLE(CONVERT({keys} USING utf8mb4), '$[*]' COLUMNS ( \
           s INT UNSIGNED PATH '$[0]', u VARCHAR(88) CHARACTER SET utf8mb4 PATH '$[1]')) j",
        keys = Json(&keys)
    }
}

pub(super) fn in_lock_order(changes: impl Iterator<Item = (UserId, Wallet)>) -> Vec<Change> {
    let mut changes: Vec<_> =
        changes.map(|(user, it)| (slot_of(user.as_bytes()), user, it)).collect();
    changes.sort_unstable_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    changes
}

/// Fails as a duplicate if one of the wallets exists.
pub(super) fn create(sql: &mut Sql, changes: &[Change]) {
    if !changes.is_empty() {
        sql.push(insert(changes, ""));
    }
}

/// Creates the wallets that do not exist.
pub(super) fn add(sql: &mut Sql, changes: &[Change]) {
    let update = sql! {
        "ON DUPLICATE KEY UPDATE balance = balance + VALUES(balance), \
         sent_count = sent_count + VALUES(sent_count), \
         received_count = received_count + VALUES(received_count), \
         sent_amount = LEAST(sent_amount + VALUES(sent_amount), {max}), \
         received_amount = LEAST(received_amount + VALUES(received_amount), {max})",
        max = Total::AMOUNT_MAX
    };
    if !changes.is_empty() {
        sql.push(insert(changes, update));
    }
}

fn insert(changes: &[Change], on_duplicate: impl Value) -> Sql {
    let rows = list(changes.iter().map(|(slot, user, Wallet { balance, sent, received })| {
        (slot, user, balance, sent.count, sent.amount, received.count, received.amount)
    }));
    sql!(
        "INSERT INTO wallet_rows (slot,user,{WALLET_COLUMNS}) VALUES {rows} {on_duplicate}",
        WALLET_COLUMNS,
        rows,
        on_duplicate
    )
}

/// The condition that finds a user's rows.
pub(super) fn is_of(user: &UserId) -> Sql {
    sql!("slot = {slot} AND user = {user}", slot = slot_of(user.as_bytes()), user)
}

/// Runs `select`, and reads the user's events in the inbox rows that meet `condition`. Both see the
/// same instant, since a fold moves entries from one to the other.
pub(super) async fn read_with_inbox(
    ledger: &Database,
    user: &UserId,
    condition: &'static str,
    select: Sql,
) -> Result<(Vec<(u64, Event)>, Results), Failure> {
    let waiting = inbox::select_of(user, condition);
    let sql = sql!("{BEGIN_SNAPSHOT};{waiting};{select};COMMIT", BEGIN_SNAPSHOT, waiting, select);
    let mut results = ledger.run_idempotent(sql).await?;
    let found: Vec<Vec<_>> =
        results.parse("row of `inbox`", |row| row.get::<Waiting>()?.events(Some(user)))?;
    Ok((found.into_iter().flatten().collect(), results))
}

fn entries_among(events: Vec<(u64, Event)>) -> Vec<(u64, Entry)> {
    events.into_iter().filter_map(|(number, event)| Some((number, event.into_entry()?))).collect()
}

pub async fn wallet(ledger: &Database, user: &UserId) -> Result<Wallet, Failure> {
    let sql = sql!(
        "SELECT {WALLET_COLUMNS} FROM wallet_rows WHERE {row}",
        WALLET_COLUMNS,
        row = is_of(user)
    );
    let (waiting, mut results) = read_with_inbox(ledger, user, "i.is_applied = 0", sql).await?;
    let mut wallet: Wallet = results.first()?.unwrap_or_default();
    entries_among(waiting).iter().for_each(|(_, entry)| wallet.add(entry.effect()));
    Ok(wallet)
}

/// Up to `limit + 1` entries, newest first, each with its number in the feed. Only the numbers among
/// `events` are searched.
///
/// The rows are sorted by user and kind. So without a `kind`, the query merges the newest numbers
/// of each kind, and reads whole rows only for those that remain.
pub async fn entries(
    ledger: &Database,
    user: &UserId,
    EntryFilter { kind, span, .. }: EntryFilter,
    events: Range<u64>,
    paging: Paging<u64>,
) -> Result<Vec<(u64, Entry)>, Failure> {
    let (before, limit, of_user) =
        (paging.cursor.unwrap_or(u64::MAX), paging.limit + 1, is_of(user));
    let (from, to) = span.ends();
    let within = sql! {
        "event >= {first} AND event < {end} AND at >= {from} AND at < {to}",
        first = events.start, end = events.end.min(before), from, to
    };
    let is_wanted = |each: EntryKind| kind.is_none_or(|kind| kind == each);
    let keys = EntryKind::ALL.iter().filter(|each| is_wanted(**each)).map(|kind| {
        sql! {
            "(SELECT kind k, event n FROM entry_rows FORCE INDEX (PRIMARY) \
             WHERE {of_user} AND kind = {kind} AND {within} ORDER BY event DESC LIMIT {limit})",
            of_user, kind = *kind as u8, within, limit
        }
    });
    let merge =
        if kind.is_none() { sql!("ORDER BY n DESC LIMIT {limit}", limit) } else { sql!("") };
    let sql = sql! {
        "SELECT {BY_KEY} {ENTRY_COLUMNS} FROM ({keys} {merge}) newest STRAIGHT_JOIN entry_rows FORCE INDEX (PRIMARY) \
         ON {of_user} AND kind = k AND event = n",
        BY_KEY, ENTRY_COLUMNS, keys = Joined(" UNION ALL ", keys), merge, of_user
    };
    let (waiting, mut results) = read_with_inbox(ledger, user, "TRUE", sql).await?;
    let mut found = entries_among(waiting);
    found.retain(|(event, entry)| {
        *event < before && is_wanted(entry.kind) && span.contains(entry.at)
    });
    found.append(&mut results.rows("entry")?);
    found.sort_unstable_by_key(|(event, _)| Reverse(*event));
    found.truncate(limit);
    Ok(found)
}

/// Up to `limit + 1` of a user's orders in all sales, newest first, each with its number in the feed.
pub async fn orders(
    ledger: &Database,
    user: &UserId,
    paging: Paging<u64>,
) -> Result<Vec<(u64, OrderId)>, Failure> {
    let (before, limit) = (paging.cursor.unwrap_or(u64::MAX), paging.limit + 1);
    let sql = sql! {
        "SELECT event,source,position FROM entry_rows FORCE INDEX (PRIMARY) \
         WHERE {of_user} AND kind = {kind} AND event < {before} ORDER BY event DESC LIMIT {limit}",
        of_user = is_of(user), kind = NoteKind::Order as u8, before, limit
    };
    let (waiting, mut results) = read_with_inbox(ledger, user, "i.is_applied = 0", sql).await?;
    let mut found: Vec<(u64, OrderId)> = results.rows("note")?;
    for (event, note) in
        waiting.iter().filter_map(|(number, event)| Some((*number, Note::of(event)?)))
    {
        let is_wanted = event < before && note.kind == NoteKind::Order;
        found.extend(
            is_wanted.then_some((event, OrderId { sale: note.source, number: note.number })),
        );
    }
    found.sort_unstable_by_key(|(event, _)| Reverse(*event));
    found.truncate(limit);
    Ok(found)
}

/// The numbers in the feed of those of a user's `count` claims on an envelope that are posted, by attempt.
pub async fn claim_events(
    ledger: &Database,
    envelope: Id,
    user: &UserId,
    count: usize,
) -> Result<AHashMap<u32, u64>, Failure> {
    let sql =
        sql!("SELECT since FROM posted WHERE log = {log}", log = envelope.log_of(user).host().0);
    let Some(since) = ledger.run_idempotent(sql).await?.first::<u64>()? else {
        return Ok(AHashMap::new());
    };
    // No index finds them by envelope, so the search starts where the envelope's claims begin.
    let sql = sql! {
        "SELECT {ENTRY_COLUMNS} FROM entry_rows FORCE INDEX (PRIMARY) WHERE {of_user} AND kind = {kind} \
         AND event > {since} AND source = {envelope} ORDER BY event LIMIT {count}",
        ENTRY_COLUMNS, of_user = is_of(user), kind = EntryKind::Claim as u8, since, envelope, count
    };
    let (waiting, mut results) = read_with_inbox(ledger, user, "i.is_applied = 0", sql).await?;
    let mut found = entries_among(waiting);
    found.append(&mut results.rows("entry")?);
    found.retain(|(_, entry)| (entry.kind, entry.source) == (EntryKind::Claim, envelope));
    Ok(found.into_iter().map(|(event, entry)| (entry.attempt, event)).collect())
}
