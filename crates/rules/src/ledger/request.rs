//! What the ledger can be asked.

use hongbao_types::{
    Checkout, Id, IdempotencyKey, NewEnvelope, NewSale, RedemptionState, Template, Text, Transfer,
    UserId, to_json,
};
use serde::Serialize;

use super::AmendRequest;

#[derive(Clone, Debug, PartialEq)]
pub struct LedgerRequest {
    /// `None` for a dry run, which is decided like any other request and writes nothing; and for a
    /// hold's confirm or cancel, which is safe to repeat without a key.
    pub key: Option<IdempotencyKey>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Deposit(UserId, Transfer),
    Withdraw(UserId, Transfer),
    Send(Box<NewEnvelope>),
    Amend(Box<AmendRequest>),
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
    Confirm(Id),
    /// Unless the redemption is in another state than this.
    Cancel(Id, Option<RedemptionState>),
}

impl Action {
    /// Roughly the most that this request adds to its batch's SQL.
    pub fn stored_bytes_max(&self) -> usize {
        let send = match self {
            Self::Send(send) => send,
            Self::Coupon(action) => return action.stored_bytes(),
            Self::Amend(_) | Self::Sale(_) => return 16 << 10,
            _ => return 2 << 10,
        };
        let recipients = send.recipients.as_ref().map_or(0, Vec::len);
        let parts = send.parts.unwrap_or(if send.count > 100_000 { Id::PARTS_MAX } else { 1 });
        let copies = 2 + usize::from(parts);
        let lists = 64 * send.prizes.as_ref().map_or(0, Vec::len)
            + 128 * send.rounds.as_ref().map_or(0, Vec::len)
            + 16 * send.metadata.as_ref().map_or(0, |metadata| metadata.bytes());
        copies * (1_024 + lists + 256 * recipients)
    }

    /// Equal for requests that differ only in layout, field order or `null`s. It is stored, so a
    /// new optional field must stay out of the JSON while it is absent.
    pub fn fingerprint(&self) -> [u8; 16] {
        *blake3::hash(&to_json(self)).as_bytes().first_chunk().expect("a hash has 32 bytes")
    }

    pub(crate) fn payment_id(&self) -> Option<&Text> {
        match self {
            Self::Send(send) => send.payment_id.as_ref(),
            Self::Amend(request) => request.changes.payment_id.as_ref(),
            _ => None,
        }
    }

    /// The user whose wallet or coupons this changes, if the request names one.
    pub fn user(&self) -> Option<&UserId> {
        match self {
            Self::Deposit(user, _) => Some(user),
            Self::Amend(request) => Some(&request.terms.sender),
            _ => self.spender(),
        }
    }

    /// The user whose money this spends.
    pub fn spender(&self) -> Option<&UserId> {
        match self {
            Self::Send(send) => Some(&send.sender),
            Self::Amend(request) => request.changes.add_total.and(Some(&request.terms.sender)),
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
            _ => 8_192,
        }
    }
}
