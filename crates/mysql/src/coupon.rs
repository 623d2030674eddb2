//! The SQL for coupons: one statement for each table, however many rows are read or written.

use std::sync::{Arc, Mutex};

use ahash::AHashMap;
use hashlink::LruCache;
use hongbao_rules::ledger::{CouponPostings, CouponReadSet, CouponRows, ReadSet};
use hongbao_types::{
    Amount, Coupon, Id, Quote, Redemption, RedemptionState, ShareId, Sponsor, Template, Time,
};

use crate::{
    Database, Failure,
    holders::HolderSearch,
    results::{Results, from_row},
    sql::{BY_KEY, Json, Sql, for_update, list, sql},
};

/// Bounds the cache to about 70 MiB if every template lists 1,000 merchants.
const TEMPLATES_MAX: usize = 1_024;

pub(super) const COUPON_COLUMNS: &str = "envelope,part,position,user,template,amount,remaining,returned,forfeited,expires_at,`external`,held_by";
from_row! { Coupon { id, user, template, amount, remaining, returned, forfeited, expires_at, external, held_by } }

const SPONSOR_COLUMNS: &str = "envelope,user,template,payment_id,reference";
from_row! { Sponsor { user, template, payment_id, reference } }

pub(super) const REDEMPTION_COLUMNS: &str =
    "id,user,merchant,amount,covered,coupons,refunded,reference,at,state,expires_at";
from_row! { Redemption { id, paid, refunded, reference, at, state, expires_at } }
from_row! {
    RedemptionState: |row| [Self::Held, Self::Confirmed, Self::Cancelled, Self::Expired].get(row.get::<usize>()?).copied();
    Quote: |row| {
        let (user, merchant, amount, covered) = row.get::<(_, _, Amount, _)>()?;
        let (due, coupons) = (amount.checked_sub(covered)?, row.json()?);
        Some(Self { user, merchant, amount, covered, due, coupons })
    };
}

/// A cache of the templates that were used lately. A template never changes, so none is ever stale.
pub struct Templates(Mutex<LruCache<Id, Arc<Template>>>);

impl Default for Templates {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(TEMPLATES_MAX)))
    }
}

impl Templates {
    /// Puts the wanted templates that are cached in `rows`, and returns what must still be read.
    pub(super) fn supply(&self, mut wanted: ReadSet, rows: &mut CouponRows) -> ReadSet {
        let mut cache = self.0.lock().expect("no holder panics");
        wanted.coupons.templates.retain(|id| {
            rows.templates.extend(cache.get(id).map(|template| (*id, template.clone())));
            !rows.templates.contains_key(id)
        });
        wanted
    }

    /// The same for the templates of the coupons in `rows`, which decide what else must be read.
    pub(super) fn supply_for_coupons(&self, rows: &mut CouponRows) {
        let mut wanted = ReadSet::default();
        wanted.coupons.templates.extend(rows.by_id.values().map(|coupon| coupon.template));
        self.supply(wanted, rows);
    }

    /// Caches templates, which must be known to be durable.
    pub(super) fn keep(&self, templates: AHashMap<Id, Arc<Template>>) {
        self.0.lock().expect("no holder panics").extend(templates);
    }
}

/// Reads rows by their keys, without locks.
pub async fn read(ledger: &Database, wanted: &CouponReadSet) -> Result<CouponRows, Failure> {
    let (mut sql, mut rows) = (Sql::default(), CouponRows::default());
    select(&mut sql, wanted, false);
    parse(&mut ledger.run_idempotent(sql).await?, wanted, &mut rows)?;
    Ok(rows)
}

/// Some of the coupons whose expiry has not been posted yet, and of the holds that are overdue.
pub async fn due(
    ledger: &Database,
    now: Time,
    coupons_max: usize,
    holds_max: usize,
) -> Result<(Vec<ShareId>, Vec<Id>), Failure> {
    let due = sql!("FORCE INDEX (due) WHERE due_at <= {now} ORDER BY due_at", now);
    let sql = sql! {
        "SELECT envelope,part,position FROM coupons {due} LIMIT {coupons_max}; \
         SELECT id FROM redemptions {due} LIMIT {holds_max}",
        due, coupons_max, holds_max
    };
    let mut results = ledger.run_idempotent(sql).await?;
    Ok((results.rows("coupon")?, results.rows("redemption")?))
}

/// Only coupons and redemptions can change, so only those are ever locked.
pub(super) fn select(sql: &mut Sql, wanted: &CouponReadSet, should_lock: bool) {
    let lock = |table| if should_lock { for_update(table) } else { Sql::default() };
    if !wanted.templates.is_empty() {
        let ids = list(&wanted.templates);
        sql!(sql, "SELECT id,terms FROM coupon_templates WHERE id IN ({ids})", ids);
    }
    if !wanted.sponsors.is_empty() {
        sql! {sql,
            "SELECT {SPONSOR_COLUMNS} FROM sponsors WHERE envelope IN ({ids})",
            SPONSOR_COLUMNS, ids = list(&wanted.sponsors)
        }
    }
    if !wanted.redemptions.is_empty() {
        sql! {sql,
            "SELECT {REDEMPTION_COLUMNS} FROM redemptions FORCE INDEX (PRIMARY) WHERE id IN ({ids}) {lock}",
            lock = lock("redemptions"), REDEMPTION_COLUMNS, ids = list(&wanted.redemptions)
        }
    }
    if !wanted.by_id.is_empty() {
        let keys = wanted.by_id.iter().map(|id| (id.log.id().bits(), id.log.part(), id.position));
        sql! {sql,
            "SELECT {BY_KEY} {COUPON_COLUMNS} FROM JSON_TABLE(CONVERT({keys} USING utf8mb4), '$[*]' COLUMNS ( \
               e BIGINT UNSIGNED PATH '$[0]', p TINYINT UNSIGNED PATH '$[1]', n INT UNSIGNED PATH '$[2]')) j \
             STRAIGHT_JOIN coupons FORCE INDEX (PRIMARY) ON envelope = j.e AND part = j.p AND position = j.n {lock}",
            BY_KEY, lock = lock("coupons"), COUPON_COLUMNS, keys = Json(&keys.collect::<Vec<_>>())
        }
    }
}

/// Adds the results of [`select`] to `rows`.
pub(super) fn parse(
    results: &mut Results,
    wanted: &CouponReadSet,
    rows: &mut CouponRows,
) -> Result<(), Failure> {
    if !wanted.templates.is_empty() {
        let found: Vec<(Id, _)> = results.parse("template", |row| row.get().zip(row.json()))?;
        rows.templates.extend(found);
    }
    if !wanted.sponsors.is_empty() {
        rows.sponsors.extend(results.rows::<(Id, Sponsor)>("sponsor")?);
    }
    if !wanted.redemptions.is_empty() {
        let found = results.rows::<Redemption>("redemption")?;
        rows.redemptions.extend(found.into_iter().map(|it| (it.id, it)));
    }
    if !wanted.by_id.is_empty() {
        rows.by_id.extend(results.rows::<Coupon>("coupon")?.into_iter().map(|it| (it.id, it)));
    }
    Ok(())
}

/// One statement can both insert and update. A row that changes was locked when it was read, and
/// a coupon is issued once because its claim is posted once.
pub(super) fn write(sql: &mut Sql, postings: &CouponPostings, batch: u64, holders: &HolderSearch) {
    if !postings.templates.is_empty() {
        let rows = list(postings.templates.iter().map(|(id, template)| (id, Json(template))));
        sql!(sql, "INSERT INTO coupon_templates (id,terms) VALUES {rows}", rows);
    }
    if !postings.sponsors.is_empty() {
        let rows = postings.sponsors.iter();
        let rows =
            list(rows.map(|(id, it)| (id, it.user, it.template, &it.payment_id, &it.reference)));
        sql!(sql, "INSERT INTO sponsors ({SPONSOR_COLUMNS}) VALUES {rows}", SPONSOR_COLUMNS, rows);
    }
    if !postings.by_id.is_empty() {
        let rows = list(postings.by_id.values().map(|it| {
            let Coupon { id, user, template, amount, remaining, returned, forfeited, .. } = it;
            let (ends_at, due_at) = (it.expires_at, holders.due_at(it));
            (
                id,
                user,
                template,
                amount,
                remaining,
                returned,
                forfeited,
                ends_at,
                it.external,
                it.held_by,
                due_at,
            )
        }));
        sql! {sql,
            "INSERT INTO coupons ({COUPON_COLUMNS},due_at) VALUES {rows} ON DUPLICATE KEY UPDATE \
             remaining = VALUES(remaining), returned = VALUES(returned), forfeited = VALUES(forfeited), \
             held_by = VALUES(held_by), due_at = VALUES(due_at)",
            COUPON_COLUMNS, rows
        }
    }
    if !postings.redemptions.is_empty() {
        let rows = list(postings.redemptions.values().map(|it| {
            let Quote { user, merchant, amount, covered, coupons, .. } = &it.paid;
            let ended_in = it.expires_at.filter(|_| it.due_at().is_none()).map(|_| batch);
            #[rustfmt::skip]
            let row = (
                it.id, user, merchant, amount, covered, Json(coupons), it.refunded, &it.reference,
                it.at, it.state as u8, it.expires_at, it.due_at(), ended_in,
            );
            row
        }));
        sql! {sql,
            "INSERT INTO redemptions ({REDEMPTION_COLUMNS},due_at,ended_in) VALUES {rows} \
             ON DUPLICATE KEY UPDATE refunded = VALUES(refunded), state = VALUES(state), \
             due_at = VALUES(due_at), ended_in = COALESCE(ended_in, VALUES(ended_in))",
            REDEMPTION_COLUMNS, rows
        }
    }
}
