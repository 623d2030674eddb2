//! Holds: redemptions that reserve their coupons while the rest of the bill is paid.
//!
//! A hold moves no value. It only marks its coupons, so that nothing else spends or sweeps them.

use hongbao_types::{Code, Coupon, Document, Id, Redemption, RedemptionState, Refusal, Time};

use super::{CouponPostings, CouponRows};
use crate::ledger::batch::LedgerBatch;

impl LedgerBatch<'_> {
    pub(super) fn confirm(&mut self, id: Id) -> Result<Document, Refusal> {
        let mut redemption = self.find_hold(id)?;
        if redemption.state == RedemptionState::Held {
            self.check_rows(&redemption.paid.coupons)?;
            self.check_merchant(&redemption.paid)?;
            redemption.state = RedemptionState::Confirmed;
            self.pay(&redemption);
            self.postings.coupons.store(redemption.clone(), &mut self.rows.coupons);
        }
        check_confirmed(&redemption).map(|()| Document::ok(&redemption))
    }

    /// Only a hold is cancelled, so a time-out job can never undo a payment.
    pub(super) fn cancel(
        &mut self,
        id: Id,
        if_state: Option<RedemptionState>,
    ) -> Result<Document, Refusal> {
        let state = self.find_hold(id)?.state;
        if state == RedemptionState::Held && if_state.is_none_or(|wanted| wanted == state) {
            release(
                id,
                RedemptionState::Cancelled,
                &mut self.rows.coupons,
                &mut self.postings.coupons,
            );
        }
        Ok(Document::ok(&self.rows.coupons.redemptions[&id]))
    }

    /// If the hold is overdue, it lapses now, ahead of the sweep.
    fn find_hold(&mut self, id: Id) -> Result<Redemption, Refusal> {
        self.check_batch_size()?;
        lapse_if_due(id, self.policy.now, &mut self.rows.coupons, &mut self.postings.coupons);
        self.redemption(id)
    }
}

pub(super) fn check_confirmed(redemption: &Redemption) -> Result<(), Refusal> {
    Err(match redemption.state {
        RedemptionState::Confirmed => return Ok(()),
        RedemptionState::Held => {
            Code::LimitReached.because("amount: the redemption is not confirmed yet")
        }
        RedemptionState::Cancelled => Code::Cancelled.because("the redemption was cancelled"),
        RedemptionState::Expired => Code::Expired.because("the redemption's hold has lapsed"),
    })
}

pub(super) fn lapse_if_due(
    id: Id,
    now: Time,
    rows: &mut CouponRows,
    postings: &mut CouponPostings,
) {
    let is_due = |it: &Redemption| it.due_at().is_some_and(|due_at| due_at <= now);
    if rows.redemptions.get(&id).is_some_and(is_due) {
        release(id, RedemptionState::Expired, rows, postings);
    }
}

/// Ends a hold, and frees its coupons. One that has expired meanwhile is then swept as usual.
fn release(id: Id, state: RedemptionState, rows: &mut CouponRows, postings: &mut CouponPostings) {
    let redemption = Redemption { state, ..rows.redemptions[&id].clone() };
    for part in &redemption.paid.coupons {
        if let Some(coupon @ Coupon { held_by: Some(_), .. }) = rows.by_id.get_mut(&part.id) {
            coupon.held_by = None;
            postings.write(coupon.clone());
        }
    }
    postings.store(redemption, rows);
}
