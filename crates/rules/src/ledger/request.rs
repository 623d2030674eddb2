//! What the ledger can be asked.

use hongbao_types::{
    Checkout, Id, IdempotencyKey, NewEnvelope, NewSale, Template, Text, Transfer, UserId, to_json,
};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq)]
pub struct LedgerRequest {
    /// `None` for a dry run, which is decided like any other request and writes nothing.
    pub key: Option<IdempotencyKey>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Deposit(UserId, Transfer),
    Withdraw(UserId, Transfer),
    Send(Box<NewEnvelope>),
    Sale(NewSale),
    Coupon(CouponAction),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CouponAction {
    Template(Template),
    Redeem(Checkout),
    /// Of part or all of a redemption.
    Refund(Id, Transfer),
}

impl Action {
    /// Roughly the most that this request adds to its batch's SQL.
    pub fn stored_bytes_max(&self) -> usize {
        let send = match self {
            Self::Send(send) => send,
            Self::Coupon(action) => return action.stored_bytes(),
            _ => return 2 << 10,
        };
        let recipients = send.recipients.as_ref().map_or(0, Vec::len);
        let parts = send.parts.unwrap_or(if send.count > 100_000 { Id::PARTS_MAX } else { 1 });
        let copies = 2 + usize::from(parts);
        copies * (1_024 + 64 * send.prizes.as_ref().map_or(0, Vec::len) + 256 * recipients)
    }

    /// Equal for requests that differ only in layout, field order or `null`s. It is stored, so a
    /// new optional field must stay out of the JSON while it is absent.
    pub fn fingerprint(&self) -> [u8; 16] {
        *blake3::hash(&to_json(self)).as_bytes().first_chunk().expect("a hash has 32 bytes")
    }

    pub(crate) fn payment_id(&self) -> Option<&Text> {
        if let Self::Send(send) = self { send.payment_id.as_ref() } else { None }
    }

    /// The user whose wallet or coupons this changes, if the request names one.
    pub fn user(&self) -> Option<&UserId> {
        if let Self::Deposit(user, _) = self { Some(user) } else { self.spender() }
    }

    /// The user whose money this spends.
    pub fn spender(&self) -> Option<&UserId> {
        match self {
            Self::Send(send) => Some(&send.sender),
            Self::Withdraw(user, _) => Some(user),
            Self::Coupon(CouponAction::Redeem(checkout)) => Some(&checkout.user),
            _ => None,
        }
    }
}

impl CouponAction {
    /// What this request usually adds to its batch's SQL. `check_batch_size` bounds the rest.
    fn stored_bytes(&self) -> usize {
        match self {
            Self::Template(Template { merchants, .. }) => {
                2_048 + 512 * merchants.as_ref().map_or(0, Vec::len)
            }
            Self::Redeem(Checkout { coupons: Some(named), .. }) => 2_048 + 256 * named.len(),
            Self::Redeem(_) | Self::Refund(..) => 8_192,
        }
    }
}
