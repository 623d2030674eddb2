//! Checks that each coupon's value is the sum of what is unspent, spent and returned.
//!
//! The entries of claims say what was issued, ledger requests say what was spent and refunded, and
//! the entries of expiries say what was returned. Rows change during the audit, so each chunk is
//! compared only with what had been posted when it was read.

use ahash::AHashMap;
use hongbao_mysql::{Failure, audit::coupon};
use hongbao_rules::{format::Entry, ledger::Counters};
use hongbao_types::{CouponPart, EntryKind, Id, Redemption, RedemptionRefund, ShareId};

use crate::{Audit, checksum::Checksum, chunks::Chunks};

pub struct Coupons {
    /// The ledger's counters at the time when each chunk of these tables was read.
    coupons: Chunks<ShareId, Counters>,
    redemptions: Chunks<Id, Counters>,
    /// The coupons of each refund in which one had expired. Its entries name a coupon only by its
    /// index in this list.
    late_refunds: AHashMap<Id, Vec<CouponPart>>,
}

#[derive(Hash)]
enum Value {
    Spent(ShareId),
    Returned(ShareId),
    Refunded,
    /// To or from the merchant.
    Paid,
    Expired,
}

impl Coupons {
    pub async fn read(audit: &Audit<'_>, checksum: &mut Checksum) -> Result<Self, Failure> {
        let (ledger, mut coupons, mut redemptions) =
            (audit.sources.ledger, Chunks::new(), Chunks::new());
        loop {
            let (counters, rows) = audit.read(|| coupon::coupons(ledger, coupons.end())).await?;
            audit.report.borrow_mut().checked.coupons += rows.len() as u64;
            for row in &rows {
                let (id, envelope) = (row.id, row.id.log.id());
                let spent = row.amount.wrapping_sub(row.remaining).wrapping_sub(row.returned);
                checksum.add(
                    envelope,
                    None,
                    (id, &row.user[..], row.template, row.amount, row.external),
                );
                checksum.add_times(envelope, Value::Spent(id), spent);
                checksum.add_times(envelope, Value::Returned(id), row.returned);
                if row.remaining < 0 || !row.is_listed {
                    audit.found(
                        envelope,
                        format!("coupon {id} is overspent, or has the wrong expiry"),
                    );
                }
            }
            if !coupons.push(counters, rows.last().map(|row| row.id)) {
                break;
            }
        }
        loop {
            let read = || coupon::redemptions(ledger, redemptions.end());
            let (counters, rows) = audit.read(read).await?;
            for row in &rows {
                checksum.add(row.id, None, terms(row));
                checksum.add_times(row.id, Value::Refunded, row.refunded.signed());
            }
            if !redemptions.push(counters, rows.last().map(|row| row.id)) {
                return Ok(Self { coupons, redemptions, late_refunds: AHashMap::new() });
            }
        }
    }

    /// `version` is that of the commit that stored the request.
    pub fn redeemed(&self, redemption: &Redemption, version: u64, checksum: &mut Checksum) {
        let id = redemption.id;
        if version <= self.redemptions.at(&id).version {
            checksum.remove(id, None, terms(redemption));
        }
        checksum.add_times(
            id,
            (Value::Paid, redemption.paid.merchant),
            redemption.paid.covered.signed(),
        );
        self.spend(version, &redemption.paid.coupons, 1, checksum);
    }

    pub fn refunded(&mut self, refund: RedemptionRefund, version: u64, checksum: &mut Checksum) {
        let RedemptionRefund { id, redemption, amount, cash, coupons, expired } = refund;
        if version <= self.redemptions.at(&redemption).version {
            checksum.add_times(redemption, Value::Refunded, -amount.signed());
        }
        checksum.add_times(id, Value::Paid, cash.signed() - amount.signed());
        checksum.add_times(id, Value::Expired, expired.signed());
        self.spend(version, &coupons, -1, checksum);
        if expired.units() > 0 {
            self.late_refunds.insert(id, coupons);
        }
    }

    fn spend(&self, version: u64, parts: &[CouponPart], sign: i64, checksum: &mut Checksum) {
        for part in parts.iter().filter(|part| version <= self.coupons.at(&part.id).version) {
            checksum.add_times(
                part.id.log.id(),
                Value::Spent(part.id),
                -sign * part.amount.signed(),
            );
        }
    }

    pub fn post(&self, event: u64, entry: &Entry, checksum: &mut Checksum) {
        let Entry { source, user, amount, external, .. } = *entry;
        let was_seen = |coupon: &ShareId| event <= self.coupons.at(coupon).events;
        let undone = amount.wrapping_neg();
        match entry.kind {
            EntryKind::Redemption => checksum.add_times(source, (Value::Paid, user), undone),
            EntryKind::RedemptionRefund => checksum.add_times(source, Value::Paid, undone),
            EntryKind::CouponExpiry => {
                if !source.is_envelope() {
                    checksum.add_times(source, Value::Expired, undone);
                }
                let place = (entry.attempt as usize).wrapping_sub(1);
                let refunded = || Some(self.late_refunds.get(&source)?.get(place)?.id);
                if let Some(coupon) = entry.coupon_id().or_else(refunded).filter(was_seen) {
                    checksum.add_times(coupon.log.id(), Value::Returned(coupon), undone);
                }
            }
            _ => {
                if let Some((id, template)) = entry.coupon_id().filter(was_seen).zip(entry.coupon) {
                    checksum.remove(
                        source,
                        None,
                        (id, user.as_bytes(), template.bits(), amount, external),
                    );
                }
            }
        }
    }
}

/// The fields of a redemption that never change.
fn terms(redemption: &Redemption) -> Vec<u8> {
    hongbao_types::to_json(&(&redemption.paid, &redemption.reference, redemption.at))
}
