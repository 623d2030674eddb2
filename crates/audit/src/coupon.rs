//! Checks that each coupon's value is the sum of what is unspent, spent and returned.
//!
//! The entries of claims say what was issued, ledger requests say what was spent and refunded, and
//! the entries of expiries say what was returned. A hold ends without a request, so its row says how.
//! Rows change during the audit, so each chunk is
//! compared only with what had been posted when it was read.

use ahash::AHashMap;
use hongbao_mysql::{
    Failure,
    audit::coupon::{self, CouponRow},
    purge::{
        self,
        export::{self, Line},
    },
};
use hongbao_rules::{format::Entry, ledger::Counters};
use hongbao_types::{
    CouponPart, EntryKind, Id, Redemption, RedemptionRefund, RedemptionState, ShareId,
};

use crate::{Audit, checksum::Checksum, chunks::Chunks};

pub struct Coupons {
    /// The ledger's counters at the time when each chunk of these tables was read.
    coupons: Chunks<ShareId, Counters>,
    redemptions: Chunks<Id, Counters>,
    /// The coupons of each refund that paid a sponsor. Its entries name a coupon only by its
    /// index in this list.
    late_refunds: AHashMap<Id, Vec<CouponPart>>,
}

#[derive(Hash)]
enum Value {
    Spent(ShareId),
    Returned(ShareId),
    /// By the redemption with this id.
    Held(ShareId, u64),
    Refunded,
    /// To or from the merchant.
    Paid,
    /// To sponsors.
    Expired,
}

impl Coupons {
    pub async fn read(audit: &Audit<'_>, checksum: &mut Checksum) -> Result<Self, Failure> {
        let (ledger, filed, mut coupons) =
            (audit.sources().ledger, audit.scope.filed, Chunks::new());
        let read_filed = |line: &Line| line.coupon().map(|row| read_coupon(audit, &row, checksum));
        audit.each_filed_row(export::COUPONS, read_filed).await?;
        let start = purge::id_before(filed.referenced_day)
            .map(|id| ShareId { log: id.log(0), position: 0 });
        loop {
            let read = || coupon::coupons(ledger, coupons.end().or(start.as_ref()));
            let (counters, rows) = audit.read(read).await?;
            rows.iter().for_each(|row| read_coupon(audit, row, checksum));
            if !coupons.push(counters, rows.last().map(|row| row.id)) {
                break;
            }
        }
        let mut all = Self { coupons, redemptions: Chunks::new(), late_refunds: AHashMap::new() };
        // A filed hold ended before any chunk was read.
        let read_filed = |line: &Line| {
            line.redemption()
                .map(|row| all.read_redemption(&row, row.expires_at.and(Some(0)), checksum))
        };
        audit.each_filed_row(export::REDEMPTIONS, read_filed).await?;
        let start = purge::id_before(filed.day);
        loop {
            let read = || coupon::redemptions(ledger, all.redemptions.end().or(start.as_ref()));
            let (counters, rows) = audit.read(read).await?;
            rows.iter().for_each(|(row, ended)| all.read_redemption(row, *ended, checksum));
            if !all.redemptions.push(counters, rows.last().map(|(row, _)| row.id)) {
                return Ok(all);
            }
        }
    }

    /// `ended` is the version of the commit that ended its hold.
    fn read_redemption(&self, row: &Redemption, ended: Option<u64>, checksum: &mut Checksum) {
        let Redemption { id, state, ref paid, .. } = *row;
        checksum.add(id, None, terms(row));
        checksum.add_times(id, Value::Refunded, row.refunded.signed());
        if let Some(version) = ended.filter(|_| state != RedemptionState::Held) {
            self.hold(version, row, -1, checksum);
        }
        if state == RedemptionState::Confirmed {
            let unused = paid.coupons.iter().filter_map(|part| part.unused);
            checksum.add_times(id, (Value::Paid, paid.merchant), paid.covered.signed());
            unused.for_each(|unused| checksum.add_times(id, Value::Expired, unused.signed()));
            ended.into_iter().for_each(|version| self.spend(version, &paid.coupons, 1, checksum));
        }
    }

    /// `version` is that of the commit that stored the request.
    pub fn redeemed(&self, redemption: &Redemption, version: u64, checksum: &mut Checksum) {
        let id = redemption.id;
        if version <= self.redemptions.at(&id).version {
            checksum.remove(id, None, terms(redemption));
        }
        match redemption.state {
            RedemptionState::Held => self.hold(version, redemption, 1, checksum),
            _ => self.spend(version, &redemption.paid.coupons, 1, checksum),
        }
    }

    pub fn refunded(&mut self, refund: RedemptionRefund, version: u64, checksum: &mut Checksum) {
        let RedemptionRefund { id, redemption, amount, cash, coupons, expired } = refund;
        if version <= self.redemptions.at(&redemption).version {
            checksum.add_times(redemption, Value::Refunded, -amount.signed());
        }
        if version <= self.redemptions.at(&id).version {
            checksum.add_times(id, Value::Paid, cash.signed() - amount.signed());
            checksum.add_times(id, Value::Expired, expired.signed());
        }
        self.spend(version, &coupons, -1, checksum);
        if expired.units() > 0 {
            self.late_refunds.insert(id, coupons);
        }
    }

    fn spend(&self, version: u64, parts: &[CouponPart], sign: i64, checksum: &mut Checksum) {
        for &CouponPart { id, amount, unused } in self.read_after(version, parts) {
            let unused = unused.unwrap_or_default();
            checksum.add_times(id.log.id(), Value::Spent(id), -sign * amount.signed());
            checksum.add_times(id.log.id(), Value::Returned(id), -sign * unused.signed());
        }
    }

    fn hold(&self, version: u64, redemption: &Redemption, sign: i64, checksum: &mut Checksum) {
        for part in self.read_after(version, &redemption.paid.coupons) {
            checksum.add_times(part.id.log.id(), Value::Held(part.id, redemption.id.bits()), -sign);
        }
    }

    /// The parts whose coupons' rows were read after the commit with this version.
    fn read_after<'a>(
        &'a self,
        version: u64,
        parts: &'a [CouponPart],
    ) -> impl Iterator<Item = &'a CouponPart> {
        parts.iter().filter(move |part| version <= self.coupons.at(&part.id).version)
    }

    pub fn post(&self, event: u64, entry: &Entry, checksum: &mut Checksum) {
        let Entry { source, user, amount, external, .. } = *entry;
        let was_seen = |coupon: &ShareId| event <= self.coupons.at(coupon).events;
        let undone = amount.wrapping_neg();
        // The entries of a redemption or a refund count only if its row would have shown them.
        let paid = || match !source.is_envelope() && event <= self.redemptions.at(&source).events {
            true => undone,
            false => 0,
        };
        match entry.kind {
            EntryKind::Redemption => checksum.add_times(source, (Value::Paid, user), paid()),
            EntryKind::RedemptionRefund => checksum.add_times(source, Value::Paid, paid()),
            EntryKind::CouponExpiry => {
                checksum.add_times(source, Value::Expired, paid());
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

fn read_coupon(audit: &Audit, row: &CouponRow, checksum: &mut Checksum) {
    audit.report.borrow_mut().checked.coupons += 1;
    let (id, envelope) = (row.id, row.id.log.id());
    let spent = row.amount.wrapping_sub(row.remaining).wrapping_sub(row.returned);
    checksum.add(envelope, None, (id, &row.user[..], row.template, row.amount, row.external));
    checksum.add_times(envelope, Value::Spent(id), spent);
    checksum.add_times(envelope, Value::Returned(id), row.returned);
    if let Some(holder) = row.held_by {
        checksum.add_times(envelope, Value::Held(id, holder), 1);
    }
    if row.remaining < 0 || !row.is_listed {
        audit.found(envelope, format!("coupon {id} is overspent, or has the wrong expiry"));
    }
}

/// The fields of a redemption that never change.
fn terms(redemption: &Redemption) -> Vec<u8> {
    let Redemption { paid, reference, at, expires_at, .. } = redemption;
    hongbao_types::to_json(&(paid, reference, at, expires_at))
}
