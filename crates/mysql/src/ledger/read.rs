//! Begins a ledger transaction: takes its locks, and reads the rows that its decision needs.

use hongbao_rules::ledger::{DailySends, ReadSet, Rows, StoredRequest, Writer};
use hongbao_types::{Document, Id, IdempotencyKey, LogId, Time, UserId, Wallet};

use super::{Open, SELECT_COUNTERS};
use crate::{
    Database, Failure, amendment,
    coupon::{self, Templates},
    holders::HolderSearch,
    inbox,
    purge::SELECT_RETENTION,
    results::{Results, Row, from_row},
    sql::{BY_KEY, Dialect, Hex, Json, Sql, for_update, list, sql},
    wallet::{self, user_table},
};

from_row! { DailySends { day, count, total } }

impl<'a> Open<'a> {
    pub async fn begin(
        ledger: &'a Database,
        templates: &Templates,
        wanted: &ReadSet,
        now: impl Fn() -> Time,
    ) -> Result<(Self, Rows), Failure> {
        let dialect = ledger.dialect().await?;
        let (mut session, mut rows) = (ledger.session().await?, Rows::default());
        let first = templates.supply(wanted.clone(), &mut rows.coupons);
        let mut holders = HolderSearch::new(wanted.coupons.holders.clone());
        let mut sql = Sql::from("BEGIN");
        lock_writers(&mut sql, wanted, dialect);
        select(&mut sql, &first);
        holders.select(&mut sql, now());
        select_posted(&mut sql, &wanted.logs);
        // This comes last, because a purge changes it before it removes any of the rows above.
        if wanted.needs_retention() {
            sql.push(SELECT_RETENTION);
        }
        sql.push(SELECT_COUNTERS);
        let mut results = session.run(sql).await.map_err(Failure::harmless)?;
        let all_taken = || Failure::Unavailable("every writer of the ledger is in use".into());
        rows.writer = results.first()?.map(Writer).ok_or_else(all_taken)?;
        parse(&mut results, &first, &mut rows)?;
        holders.parse(&mut results, &mut rows.coupons)?;
        if !wanted.logs.is_empty() {
            results.parse::<_, ()>("row of `posted`", |row| rows.posted.add_row(&row.get()?))?;
        }
        if wanted.needs_retention() {
            rows.retention = results.one("row of `retention`")?;
        }
        rows.counters = results.one("row of `counters`")?;
        while !holders.is_done() {
            let mut sql = Sql::default();
            holders.select(&mut sql, now());
            let mut results = session.run(sql).await.map_err(Failure::harmless)?;
            holders.parse(&mut results, &mut rows.coupons)?;
        }

        templates.supply_for_coupons(&mut rows.coupons);
        let (next, mut sql) =
            (templates.supply(wanted.follow_up(&rows), &mut rows.coupons), Sql::default());
        select(&mut sql, &next);
        if !sql.is_empty() {
            parse(&mut session.run(sql).await.map_err(Failure::harmless)?, &next, &mut rows)?;
        }
        let new_wallets =
            rows.wallets.iter().filter(|(_, row)| row.is_none()).map(|(user, _)| *user).collect();
        let events_before = rows.counters.events;
        Ok((Self { session, script: Sql::default(), holders, new_wallets, events_before }, rows))
    }
}

fn lock_writers(sql: &mut Sql, wanted: &ReadSet, dialect: Dialect) {
    if wanted.writers.is_empty() {
        let end = Writer::FOR_REQUESTS;
        let all = sql!("SELECT id FROM writers WHERE id < {end} ORDER BY id", end);
        sql.push(dialect.lock_first_free(all));
    } else {
        sql! {sql,
            "SELECT id FROM writers FORCE INDEX (PRIMARY) WHERE id IN ({ids}) ORDER BY id FOR UPDATE",
            ids = list(wanted.writers.iter().map(|writer| writer.0))
        }
    }
}

/// This is a join because the optimizer gives up on a very long list of keys, and scans the table.
fn select_posted(sql: &mut Sql, logs: &[LogId]) {
    if !logs.is_empty() {
        sql! {sql,
            "SELECT {BY_KEY} log,ranges FROM JSON_TABLE(CONVERT({logs} USING utf8mb4), '$[*]' \
               COLUMNS (l BIGINT UNSIGNED PATH '$')) j STRAIGHT_JOIN posted FORCE INDEX (PRIMARY) ON log = j.l",
            BY_KEY, logs = Json(&Vec::from_iter(logs.iter().map(|log| log.0)))
        }
    }
}

/// The statements that lock come first, so that the others see what the locks' last holders wrote.
fn select(sql: &mut Sql, wanted: &ReadSet) {
    let select_wallets = |sql: &mut Sql, users: Sql, lock: Sql| {
        sql! {sql,
            "SELECT {BY_KEY} user,balance FROM {users} STRAIGHT_JOIN wallet_rows FORCE INDEX (PRIMARY) \
             ON slot = j.s AND user = FROM_BASE64(j.u) {lock}",
            BY_KEY, users, lock
        }
    };
    if wanted.should_create_wallets {
        wallet::add(
            sql,
            &wallet::in_lock_order(wanted.wallets.keys().map(|user| (*user, Wallet::default()))),
        );
    }
    if !wanted.wallets.is_empty() {
        select_wallets(sql, user_table(wanted.wallets.keys()), for_update("wallet_rows"));
    }
    if !wanted.inboxes.is_empty() {
        let users = user_table(&wanted.inboxes);
        inbox::select_credits(sql, &users);
        select_wallets(sql, users, Sql::default());
    }
    coupon::select(sql, &wanted.coupons, true);
    if !wanted.keys.is_empty() {
        sql! {sql,
            "SELECT idempotency_key,fingerprint,status,answer,id,placement \
             FROM orders FORCE INDEX (by_key) WHERE idempotency_key IN ({keys})",
            keys = list(wanted.keys.iter().map(|key| Hex(key.as_bytes())))
        }
    }
    if !wanted.payments.is_empty() {
        sql! {sql,
            "SELECT payment_id,id,placement FROM orders FORCE INDEX (payment) WHERE payment_id IN ({ids})",
            ids = list(&wanted.payments)
        }
    }
    if !wanted.amended.is_empty() {
        amendment::select_last(sql, &wanted.amended);
    }
    if !wanted.senders.is_empty() {
        let users = list(&wanted.senders);
        sql!(sql, "SELECT user,day,count,total FROM daily_sends WHERE user IN ({users})", users);
    }
}

/// Adds the results of [`select`] to `rows`.
fn parse(results: &mut Results, wanted: &ReadSet, rows: &mut Rows) -> Result<(), Failure> {
    if !wanted.wallets.is_empty() {
        rows.wallets.extend(wanted.wallets.keys().map(|user| (*user, None)));
        rows.wallets.extend(results.rows::<(UserId, Option<i64>)>("wallet")?);
    }
    if !wanted.inboxes.is_empty() {
        rows.waiting.extend(wanted.inboxes.iter().map(|user| (*user, 0)));
        for (user, amount) in inbox::parse_credits(results)? {
            match amount {
                Some(amount) => *rows.waiting.entry(user).or_default() += amount,
                None => rows.unreadable.push(user),
            }
        }
        // A wallet without a row has no lock, so a fold may have taken its credits before they were read.
        if results.rows::<UserId>("wallet")?.iter().any(|user| rows.wallets[user].is_none()) {
            let message = "a wallet was created while it was being read".into();
            return Err(Failure::Rejected { is_duplicate: true, message });
        }
    }
    coupon::parse(results, &wanted.coupons, &mut rows.coupons)?;
    if !wanted.keys.is_empty() {
        rows.requests = results.parse("ledger request", |row| {
            let (key, fingerprint) = (IdempotencyKey::new(&row.get::<Vec<u8>>()?)?, row.get()?);
            let answer = Document::new(row.get()?, row.get::<Vec<u8>>()?);
            let (id, placement) = (row.get::<Option<u64>>()?.and_then(Id::from_bits), row.get()?);
            let request =
                StoredRequest { key, fingerprint, answer, id, payment_id: None, placement };
            Some((request.key.clone(), request))
        })?;
    }
    if !wanted.payments.is_empty() {
        rows.payments = results.parse("payment", Row::get)?;
    }
    if !wanted.amended.is_empty() {
        rows.amendments = results.parse("amendment", Row::get)?;
    }
    if !wanted.senders.is_empty() {
        rows.daily = results.parse("day's sends", Row::get)?;
    }
    Ok(())
}
