//! The calls for coupons.

use hongbao_types::*;

use crate::{argument::*, call::Reader, route::declare, sale::Cancellation};

/// The declarations. [`route`](super::route) explains each field.
#[macro_export]
macro_rules! coupon_calls {
    ($expand:ident) => {
        $expand! { coupon, Coupon, "Coupons";
            /// Make a template
            CreateCouponTemplate = POST "/v1/coupon-templates" {
                scope: Send, shed: None, metric: Coupon,
                takes: (template: Body<Template>, key: Key),
                gives: created<TemplateView>, client: [create_coupon_template],
            }
            /// Show a template
            CouponTemplate = GET "/v1/coupon-templates/{id}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: LedgerId),
                gives: one<TemplateView>, client: [coupon_template],
            }
            /// List a user's coupons in one state, by default `available`, the soonest to expire first
            Coupons = GET "/v1/users/{user}/coupons" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (user: UserId, state: Param<CouponState>, list: ListOptions),
                gives: list<CouponView>, client: [coupons_in],
            }
            /// Show a coupon, in any state
            Coupon = GET "/v1/coupons/{id}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: ShareId),
                gives: one<CouponView>, client: [coupon],
            }
            /// Spend coupons on a purchase, or hold them for it
            Redeem = POST "/v1/redemptions" {
                scope: Redeem | Funds, shed: None, metric: Coupon,
                takes: (checkout: Body<Checkout>, key: KeyOrDryRun),
                gives: created_or_dry_run<Redemption, Quote>, client: [redeem],
            }
            /// Find redemptions by reference, newest first
            FindRedemptions = GET "/v1/redemptions" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (reference: RequiredParam<Text>, list: ListOptions),
                gives: list<Redemption>, client: [find_redemptions],
            }
            /// Show a redemption
            Redemption = GET "/v1/redemptions/{id}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: LedgerId),
                gives: one<Redemption>, client: [redemption],
            }
            /// Spend the coupons that a redemption holds
            ConfirmRedemption = POST "/v1/redemptions/{id}/confirm" {
                scope: Redeem | Funds, shed: None, metric: Coupon,
                takes: (id: LedgerId),
                gives: one<Redemption>, client: [confirm_redemption],
            }
            /// Give a hold's coupons back; a redemption in another state is answered as it is
            CancelRedemption = POST "/v1/redemptions/{id}/cancel" {
                scope: Redeem | Funds, shed: None, metric: Coupon,
                takes: (id: LedgerId, if_state: Cancellation),
                gives: one<Redemption>, client: [],
            }
            /// Undo part or all of a redemption
            RefundRedemption = POST "/v1/redemptions/{id}/refunds" {
                scope: Redeem | Funds, shed: None, metric: Coupon,
                takes: (id: LedgerId, refund: Body<Transfer>, key: Key),
                gives: created<RedemptionRefund>, client: [refund_redemption],
            }
        }
    };
}
coupon_calls!(declare);

impl Argument for ShareId {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        let id = call.path_value().parse().ok().filter(|id: &Self| id.is_possible());
        id.ok_or_else(|| Code::NotFound.because("no coupon has this id"))
    }
}
