//! Reads the ledger's rows that a purge writes to files, and reads them back for the audit.
//!
//! The feed and the logs have readers of their own. The other tables that a purge removes, such as
//! `entry_rows`, follow from those, so they need no files.

use std::{collections::BTreeMap, str::FromStr};

use hongbao_rules::ledger::{Boundary, StoredRequest};
use hongbao_types::{Amount, Id, Quote, Redemption, RedemptionState, ShareId, Time};
use serde::{Deserialize, Serialize};

pub use super::walk::Table;
use super::walk::{Walk, persist};
use crate::{
    Database, Failure, Watch,
    audit::{coupon::CouponRow, ledger::RequestRow},
    coupon::{COUPON_COLUMNS, REDEMPTION_COLUMNS},
    sql::{Sql, sql},
};

pub const REQUESTS: Table = Table::new("orders", "number", 256);
pub const AMENDMENTS: Table = Table::new("amendments", "envelope, number", 128);
pub const REDEMPTIONS: Table = Table::new("redemptions", "id", 256);
pub const SPONSORS: Table = Table::new("sponsors", "envelope", 1_024);
pub const COUPONS: Table = Table::new("coupons", "envelope, part, position", 1_024);
pub const PAYOUTS: Table = Table::new("payouts", "id", 1_024).with_text("id");

/// A payout's id begins with that of its envelope or redemption.
pub(super) const PAYOUT_SOURCE: &str = "CAST(SUBSTRING_INDEX(id, '-', 1) AS UNSIGNED)";

/// The rows of one table that a purge takes.
pub struct Selection {
    pub table: Table,
    columns: &'static str,
    /// A condition on the key, and one on the other columns.
    pub(super) within: Sql,
    pub(super) filter: Sql,
}

/// In the order in which they must be removed. A request goes before the amendment that has its
/// answer. A sponsor goes before its coupons, since a missing coupon with a sponsor is issued again.
pub fn selections(previous: &Boundary, boundary: &Boundary) -> [Selection; 6] {
    let (end, unreferenced) = (boundary.first_id(), Id::first_of_day(boundary.referenced_day));
    let below = |table, columns, column: &'static str, end: u64| Selection {
        table,
        columns,
        within: sql!("{column} < {end}", column, end),
        filter: "TRUE".into(),
    };
    [
        Selection {
            table: REQUESTS,
            columns: "number,idempotency_key,fingerprint,status,answer,id,payment_id",
            within: sql!("number > {last}", last = previous.requests),
            filter: sql! {
                "status <> {purged} AND (id < {end} OR number <= {last})",
                purged = StoredRequest::PURGED, end, last = boundary.requests
            },
        },
        below(AMENDMENTS, "envelope,number,sender,total,body,status,answer", "envelope", end),
        below(REDEMPTIONS, REDEMPTION_COLUMNS, "id", end),
        below(SPONSORS, "envelope,user,template,payment_id,reference", "envelope", unreferenced),
        below(COUPONS, COUPON_COLUMNS, "envelope", unreferenced),
        // A payout that fails while the purge runs keeps its row, which has all that is needed to pay it.
        Selection {
            table: PAYOUTS,
            columns: "id,state,entry,reason,at",
            within: "TRUE".into(),
            filter: sql! {
                "state <> {failed} AND {PAYOUT_SOURCE} < {unreferenced}",
                PAYOUT_SOURCE, failed = hongbao_types::PayoutState::Failed as u8, unreferenced
            },
        },
    ]
}

/// Reads a [`Selection`] in chunks.
pub struct Export<'a> {
    ledger: &'a Database,
    selection: Selection,
    walk: Walk<'a>,
}

impl<'a> Export<'a> {
    pub fn new(ledger: &'a Database, selection: Selection) -> Self {
        let walk = Walk::new(ledger, selection.table, selection.within.clone());
        Self { ledger, selection, walk }
    }

    /// `None` after the last chunk.
    pub async fn next(&mut self, watch: Watch<'_>) -> Result<Option<Vec<Line>>, Failure> {
        let Selection { table, columns, ref filter, .. } = self.selection;
        let Some(range) = self.walk.next("writing the ledger's rows", watch).await? else {
            return Ok(None);
        };
        let sql = sql! {
            "SELECT {columns} FROM {table} WHERE {range} AND {filter} ORDER BY {key}",
            columns, table, range, filter, key = table.key
        };
        let lines = persist(self.ledger, sql).await?.parse("row", |row| {
            let cell = |name: &str| {
                let bytes: Option<Vec<u8>> = row.get()?;
                Some((name.trim_matches('`').into(), bytes.map(Cell::from)))
            };
            columns.split(',').map(cell).collect::<Option<_>>().map(Line)
        });
        lines.map(Some)
    }
}

/// One row, by the names of its columns.
#[derive(Serialize, Deserialize)]
pub struct Line(BTreeMap<String, Option<Cell>>);

/// Numbers are text too, because many JSON readers cannot hold an id as a number.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl Line {
    fn bytes(&self, column: &str) -> Option<&[u8]> {
        Some(match self.0.get(column)?.as_ref()? {
            Cell::Text(text) => text.as_bytes(),
            Cell::Bytes(bytes) => bytes,
        })
    }

    fn get<T: FromStr>(&self, column: &str) -> Option<T> {
        str::from_utf8(self.bytes(column)?).ok()?.parse().ok()
    }

    /// The envelope and the number of an amendment.
    pub fn amendment(&self) -> Option<(Id, u32)> {
        self.get("envelope").zip(self.get("number"))
    }

    pub fn request(&self) -> Option<RequestRow> {
        Some(RequestRow {
            number: self.get("number")?,
            key: self.bytes("idempotency_key")?.into(),
            fingerprint: self.bytes("fingerprint")?.try_into().ok()?,
            status: self.get("status")?,
            answer: self.bytes("answer")?.into(),
            id: self.get("id"),
            payment_id: self.bytes("payment_id").map(Vec::from),
            version: 0,
        })
    }

    pub fn coupon(&self) -> Option<CouponRow> {
        let log = self.get::<Id>("envelope")?.log(self.get("part")?);
        let remaining = self.get("remaining")?;
        Some(CouponRow {
            id: ShareId { log, position: self.get("position")? },
            user: self.bytes("user")?.into(),
            template: self.get("template")?,
            amount: self.get("amount")?,
            remaining,
            returned: self.get::<i64>("returned")?.wrapping_add(self.get("forfeited")?),
            held_by: self.get("held_by"),
            external: self.get::<u8>("external")? != 0,
            is_listed: remaining == 0,
        })
    }

    /// `None` for one that is still held, which no purge takes.
    pub fn redemption(&self) -> Option<Redemption> {
        let money = |column| Amount::new(self.get(column)?);
        let (amount, covered, state) =
            (money("amount")?, money("covered")?, self.get::<u8>("state")?);
        let ended =
            [RedemptionState::Confirmed, RedemptionState::Cancelled, RedemptionState::Expired];
        let paid = Quote {
            user: self.get("user")?,
            merchant: self.get("merchant")?,
            amount,
            covered,
            due: amount.checked_sub(covered)?,
            coupons: serde_json::from_slice(self.bytes("coupons")?).ok()?,
        };
        Some(Redemption {
            id: self.get("id")?,
            state: ended.into_iter().find(|it| *it as u8 == state)?,
            paid,
            refunded: money("refunded")?,
            reference: self.get("reference"),
            at: Time(self.get("at")?),
            expires_at: self.get("expires_at").map(Time),
        })
    }
}
