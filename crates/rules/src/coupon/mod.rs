//! The rules for coupons.
//!
//! ```text
//! envelope ─ claim ─► coupon ─ redemption ─► merchant
//!                      │  ▲                     │
//!        coupon_expiry │  └─ redemption_refund ─┘
//!                      ▼
//!                   sponsor
//! ```
//!
//! Each arrow is an entry of that kind. Value from an envelope with a `payment_id` stays `external`
//! all the way round, so it never reaches a built-in wallet.

mod checkout;
mod hold;
mod rows;

use std::sync::Arc;

use hongbao_types::{
    Amount, Coupon, Document, EntryKind, Id, Refusal, Sponsor, Template, TemplateView, Terms, Time,
};

pub use self::rows::{CouponPostings, CouponReadSet, CouponRows, Unposted};
use crate::{
    format::{Entry, Event, coupon_number},
    ledger::{
        CouponAction,
        batch::{LedgerBatch, Outcome},
        rows::{Postings, Rows},
    },
};

impl LedgerBatch<'_> {
    pub(crate) fn coupon(&mut self, action: &CouponAction, is_dry_run: bool) -> Outcome {
        match action {
            CouponAction::Template(template) => self.add_template(template),
            CouponAction::Redeem(checkout) => self.redeem(checkout, is_dry_run),
            CouponAction::Refund(redemption, refund) => self.refund(*redemption, refund),
            // These make nothing new, so they have only an answer.
            CouponAction::Confirm(id) => Err(self.confirm(*id)?),
            CouponAction::Cancel(id, if_state) => Err(self.cancel(*id, *if_state)?),
        }
    }

    fn add_template(&mut self, template: &Template) -> Outcome {
        template.check(self.policy.now)?;
        let id = self.next_ledger_id();
        self.postings.coupons.templates.push((id, Arc::new(template.clone())));
        Ok((id, Document::created(&TemplateView { id, template: template.clone() })))
    }

    pub(crate) fn check_template(&self, terms: &Terms) -> Result<(), Refusal> {
        let Some(template) = terms.coupon_template else { return Ok(()) };
        let template = self.rows.coupons.templates.get(&template);
        let template =
            template.ok_or(Refusal::invalid("coupon_template: there is no such template"))?;
        Refusal::unless(
            template.valid_until.is_none_or(|end| end > terms.starts_at.max(self.policy.now)),
            "coupon_template: its `valid_until` passes before any coupon could be won",
        )
    }

    pub(crate) fn record_sponsor(&mut self, envelope: Id, terms: &Terms) {
        let Some(template) = terms.coupon_template else { return };
        let (payment_id, reference) = (terms.payment_id.clone(), terms.reference.clone());
        let sponsor = Sponsor { user: terms.sender, template, payment_id, reference };
        self.postings.coupons.sponsors.push((envelope, sponsor));
        self.postings.sponsored.insert(envelope);
    }
}

/// Makes the coupon that a claim's entry stands for, if it stands for one.
pub(crate) fn issue(entry: &Entry, rows: &Rows, postings: &mut Postings) {
    let (Some(template), Some(id)) = (entry.coupon, entry.coupon_id()) else { return };
    // If its template was deleted by hand, the sponsor gets it back and settlement goes on.
    let expires_at =
        rows.coupons.templates.get(&template).map_or(entry.at, |it| it.expires_at(entry.at));
    let amount = Amount::of(entry.amount);
    postings.coupons.write(Coupon {
        id,
        user: entry.user,
        template,
        amount,
        remaining: amount,
        returned: Amount::ZERO,
        forfeited: Amount::ZERO,
        expires_at,
        external: entry.external,
        held_by: None,
    });
}

/// Ends the overdue holds in `rows`, and gives the sponsors what is left of the expired coupons.
pub fn expire(mut rows: Rows, now: Time) -> Postings {
    let mut postings = Postings::after(&rows);
    for id in Vec::from_iter(rows.coupons.redemptions.keys().copied()) {
        hold::lapse_if_due(id, now, &mut rows.coupons, &mut postings.coupons);
    }
    let is_due = |coupon: &&Coupon| coupon.expires_at <= now && coupon.held_by.is_none();
    for coupon in rows.coupons.by_id.values().filter(is_due) {
        if coupon.remaining == Amount::ZERO {
            // Writing the row clears its due time, so that the sweep stops finding it.
            postings.coupons.write(coupon.clone());
            continue;
        }
        let envelope = coupon.id.log.id();
        let Some(sponsor) = rows.coupons.sponsors.get(&envelope) else { continue };
        let entry = give_back(sponsor, envelope, coupon_number(coupon.id), coupon.remaining, now);
        postings.events.push(Event::Entry(entry));
        let returned = coupon.returned + coupon.remaining;
        postings.coupons.write(Coupon { remaining: Amount::ZERO, returned, ..coupon.clone() });
    }
    postings
}

fn give_back(sponsor: &Sponsor, source: Id, number: u32, amount: Amount, now: Time) -> Entry {
    Entry {
        attempt: number,
        external: sponsor.payment_id.is_some(),
        payment_id: sponsor.payment_id.clone(),
        reference: sponsor.reference.clone(),
        ..Entry::new(EntryKind::CouponExpiry, source, sponsor.user, amount.signed(), now)
    }
}
