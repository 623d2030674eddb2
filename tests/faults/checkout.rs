//! Winners who take a coupon to the checkout the moment that it is won.

use hongbao::domain::{Code, RedemptionState, Share};

use crate::{
    load::Clients,
    support::{Fields, Session, Value, eventually_eq, json},
};

pub const MERCHANT: &str = "merchant";

/// A redemption of one whole coupon, and the state in which it must end.
pub struct Checkout {
    id: u64,
    pub state: RedemptionState,
    pub was_held: bool,
    pub value: u64,
}

/// Pays at once, or holds the coupon and then confirms, cancels or walks away. A coupon that comes
/// back is tried again.
pub async fn spend(clients: &Clients, user: usize, coupon: &Share) -> Vec<Checkout> {
    let value = coupon.amount.units();
    let bill = json!({
        "user": format!("u{user}"), "merchant": MERCHANT, "amount": value + 1, "coupons": [coupon.id],
    });
    let mut checkouts = Vec::new();
    loop {
        let was_held = rand::random_ratio(3, 4);
        let body = bill.with(json!({"hold_secs": was_held.then_some(1)}));
        let redemption = clients.create("/v1/redemptions", body).await;
        assert_eq!(redemption["covered"], value);
        let state = match rand::random_range(0..5) {
            _ if !was_held => RedemptionState::Confirmed,
            0 => RedemptionState::Expired,
            1 => end(clients, &redemption, "cancel", RedemptionState::Cancelled).await,
            _ => end(clients, &redemption, "confirm", RedemptionState::Confirmed).await,
        };
        let id = redemption.text("id").parse().unwrap();
        checkouts.push(Checkout { id, state, was_held, value });
        if state != RedemptionState::Cancelled {
            return checkouts;
        }
    }
}

/// Returns `done`, unless the hold lapsed first.
async fn end(
    clients: &Clients,
    redemption: &Value,
    action: &str,
    done: RedemptionState,
) -> RedemptionState {
    let path = format!("/v1/redemptions/{}/{action}", redemption.text("id"));
    match clients.persistent.post::<Value>(&path, &json!({}), None).await {
        Ok(answer) if answer.value["state"] == json!(done) => done,
        Ok(answer) if answer.value["state"] == "expired" => RedemptionState::Expired,
        Err(error) if error.code == Code::Expired => RedemptionState::Expired,
        other => panic!("{action} of {redemption} gave {other:?}"),
    }
}

/// Each redemption ended as its user was told, and there is no other.
pub fn check<'a>(ledger: &mut Session, checkouts: impl Iterator<Item = &'a Checkout>) {
    eventually_eq(|| ledger.one::<u64>("SELECT COUNT(held_by) FROM coupons"), 0);
    let mut told: Vec<_> = checkouts.map(|it| (it.id, it.state as u8)).collect();
    told.sort_unstable();
    let stored: Vec<(u64, u8)> = ledger.rows("SELECT id, state FROM redemptions ORDER BY id");
    assert_eq!(stored.len(), told.len(), "one redemption for each key");
    for (stored, told) in stored.iter().zip(&told) {
        assert_eq!(stored, told, "a redemption's id and state");
    }
}
