//! Winners who go shopping at once, or as their coupons expire, and who bring things back.

use futures_util::future::{join, join_all};
use hongbao_rules::ledger::{Action, CouponAction, LedgerRequest};
use hongbao_types::{
    Amount, Checkout, Id, Redemption, RedemptionState, Share, Template, Time, Transfer, UserId,
};

use super::{id_in, persist, submit, user};
use crate::world::World;

pub async fn template(world: &World) -> Option<Id> {
    let template = Template {
        valid_secs: Some(world.draw(1..=6) as u32),
        valid_until: world.chance(20).then(|| Time(world.now().0 + world.draw(1..=6_000) as i64)),
        single_use: world.chance(40).then_some(true),
        max_per_checkout: world.chance(40).then_some(1),
        min_spend: world.chance(20).then(|| Amount::of(world.draw(1..=20))),
        merchants: world.chance(20).then(|| vec![user(0), user(1)]),
        reference: None,
    };
    let answer = submit(world, Action::Coupon(CouponAction::Template(template))).await;
    (answer.status == 201).then(|| id_in(&answer.body))
}

/// Spends one coupon at several tills at once.
pub async fn shop(world: &World, winner: UserId, share: Share) {
    let checkout = async |_| {
        world.pause(0..=world.pick(&[0, 0, 3_000])).await;
        let amount = world.draw(1..=(2 * share.amount.units()).min(Amount::MAX.units()));
        let checkout = Checkout {
            user: if world.chance(5) { user(0) } else { winner },
            merchant: user(world.draw(0..=2)),
            amount: Amount::of(amount),
            coupons: world.chance(60).then(|| vec![share.id]),
            hold_secs: world.chance(50).then(|| world.draw(1..=2) as u32),
            reference: None,
        };
        let answer = submit(world, Action::Coupon(CouponAction::Redeem(checkout))).await;
        if answer.status == 201 {
            let made: Redemption = serde_json::from_slice(&answer.body).unwrap();
            if made.paid.coupons.iter().any(|part| part.unused > Some(Amount::ZERO)) {
                world.note("single-use coupon spent");
            }
            let ends = join_all((0..world.draw(0..=2)).map(|_| end_hold(world, &made)));
            let refunds = (0..world.draw(0..=3)).map(|_| bring_back(world, made.id, amount));
            join(ends, join_all(refunds)).await;
        }
    };
    join_all((0..world.draw(0..=2)).map(checkout)).await;
}

/// A payment or a time-out job, which may come just as the hold lapses.
async fn end_hold(world: &World, made: &Redemption) {
    let left_ms = made.expires_at.map_or(0, |end| (end.0 - world.now().0).max(0).cast_unsigned());
    let last_moment = (left_ms + world.draw(0..=20)).saturating_sub(15);
    world.clock.sleep(world.pick(&[0, left_ms / 2, last_moment])).await;
    let if_state =
        world.pick(&[None, Some(RedemptionState::Held), Some(RedemptionState::Confirmed)]);
    let action =
        world.pick(&[CouponAction::Confirm(made.id), CouponAction::Cancel(made.id, if_state)]);
    let request = LedgerRequest { key: None, action: Action::Coupon(action) };
    let answer = persist(world, || world.submit(request.clone())).await;
    match serde_json::from_slice(&answer.body).map(|it: Redemption| it.state) {
        Ok(RedemptionState::Confirmed) if left_ms > 0 => world.note("coupon hold confirmed"),
        Ok(RedemptionState::Cancelled) => world.note("coupon hold cancelled"),
        _ => {}
    }
}

async fn bring_back(world: &World, redemption: Id, paid: u64) {
    world.pause(0..=world.pick(&[0, 4_000])).await;
    let amount = Amount::of(world.pick(&[paid, paid.div_ceil(2), world.draw(1..=paid)]));
    let refund = CouponAction::Refund(redemption, Transfer { amount, reference: None });
    submit(world, Action::Coupon(refund)).await;
}
