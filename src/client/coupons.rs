//! The calls for coupons.

use super::{
    Answer, Client, Error, Stretch,
    calls::{query, segment},
};
use crate::domain::{
    Checkout, Coupon, Id, List, Quote, Redemption, RedemptionRefund, Template, TemplateView,
    Transfer, UserId,
};

impl Client {
    pub async fn create_coupon_template(
        &self,
        template: &Template,
        key: Option<&str>,
    ) -> Result<Answer<TemplateView>, Error> {
        self.post("/v1/coupon-templates", template, key).await
    }

    pub async fn coupon_template(&self, id: Id) -> Result<TemplateView, Error> {
        self.get(&format!("/v1/coupon-templates/{id}")).await
    }

    /// The soonest to expire first.
    pub async fn coupons(&self, user: &UserId, stretch: &Stretch) -> Result<List<Coupon>, Error> {
        self.get(&format!("/v1/users/{}/coupons?{}", segment(user), query(stretch))).await
    }

    /// How the checkout would be paid now. Nothing is spent.
    pub async fn quote(&self, checkout: &Checkout) -> Result<Quote, Error> {
        Ok(self.post("/v1/redemptions?dry_run=true", checkout, None).await?.value)
    }

    pub async fn redeem(
        &self,
        checkout: &Checkout,
        key: Option<&str>,
    ) -> Result<Answer<Redemption>, Error> {
        self.post("/v1/redemptions", checkout, key).await
    }

    pub async fn redemption(&self, id: Id) -> Result<Redemption, Error> {
        self.get(&format!("/v1/redemptions/{id}")).await
    }

    /// Undoes part or all of a redemption.
    pub async fn refund_redemption(
        &self,
        id: Id,
        refund: &Transfer,
        key: Option<&str>,
    ) -> Result<Answer<RedemptionRefund>, Error> {
        self.post(&format!("/v1/redemptions/{id}/refunds"), refund, key).await
    }
}
