//! The calls about coupons.

use super::{
    call::{Call, user},
    json,
};
use crate::domain::{
    Action, Checkout, Code, CouponAction, CouponQuery, Id, Kind, Query, Refusal, Request,
};

impl Call<'_> {
    /// `None` if it is none of them.
    pub(super) fn coupon_request(&self, segments: &[&str]) -> Result<Option<Request>, Refusal> {
        let order = |action| self.order(Action::Coupon(action));
        let request = match (self.method.as_str(), segments) {
            ("POST", ["v1", "coupon-templates"]) => {
                order(CouponAction::Template(json::body(self.body)?))?
            }
            ("GET", ["v1", "coupon-templates", id]) => {
                self.plain(Query::Coupon(CouponQuery::Template(ledger_id(id)?)))?
            }
            ("GET", ["v1", "users", name, "coupons"]) => {
                Query::Coupon(CouponQuery::HeldBy(user(name)?, self.paging()?)).into()
            }
            ("POST", ["v1", "redemptions"]) => {
                let checkout: Checkout = json::body(self.body)?;
                checkout.check()?;
                self.order_or_dry_run(Action::Coupon(CouponAction::Redeem(checkout)))?
            }
            ("GET", ["v1", "redemptions", id]) => {
                self.plain(Query::Coupon(CouponQuery::Redemption(ledger_id(id)?)))?
            }
            ("POST", ["v1", "redemptions", id, "refunds"]) => {
                order(CouponAction::Refund(ledger_id(id)?, self.transfer()?))?
            }
            _ => return Ok(None),
        };
        Ok(Some(request))
    }
}

fn ledger_id(text: &str) -> Result<Id, Refusal> {
    let id = text.parse().ok().filter(|id: &Id| id.kind() == Kind::Ledger);
    id.ok_or_else(|| Code::NotFound.into())
}
