//! Envelopes and their shares, as callers see them.

pub mod amendment;
pub mod claim;
pub mod round;
pub mod terms;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Amount, Claim, Code, Id, Kind, LogId, PartStatus, Payout, Terms, Time, Token, UserId};

/// Why an envelope or a sale has closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    Expired,
    Cancelled,
}

impl Ending {
    /// The refusal that a claim or an order gets afterwards.
    pub fn code(self) -> Code {
        match self {
            Self::Finished => Code::SoldOut,
            Self::Expired => Code::Expired,
            Self::Cancelled => Code::Cancelled,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = State))]
#[serde(rename_all = "snake_case")]
pub enum EnvelopeState {
    Scheduled,
    Open,
    Finished,
    Expired,
    Cancelled,
    Frozen,
}

/// A share's public name, `LOG-POSITION`. It also names the share's entry, and its coupon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShareId {
    pub log: LogId,
    /// From 1, within the log.
    pub position: u32,
}

/// What a claim won.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub id: ShareId,
    pub amount: Amount,
    pub claimed_at: Time,
    pub attempt: u32,
    pub is_coupon: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Share))]
pub struct ShareView {
    pub id: ShareId,
    pub user: UserId,
    pub amount: Amount,
    pub position: u32,
    pub claimed_at: Time,
    pub attempt: u32,
    pub part: Option<u8>,
    pub coupon: Option<ShareId>,
    /// Only in a look-up of one user's shares.
    pub payout: Option<Payout>,
    /// Why the webhook has not delivered this share yet, or why its payout failed.
    pub last_error: Option<String>,
}

impl Share {
    pub fn view(&self, user: UserId) -> ShareView {
        let log = self.id.log;
        ShareView {
            id: self.id,
            user,
            amount: self.amount,
            position: self.id.position,
            claimed_at: self.claimed_at,
            attempt: self.attempt,
            part: (log.id().kind() == Kind::Campaign).then(|| log.part()),
            coupon: self.is_coupon.then_some(self.id),
            payout: None,
            last_error: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Envelope))]
pub struct EnvelopeView {
    pub id: Id,
    pub token: Token,
    #[serde(flatten)]
    pub terms: Terms,
    /// Whether a claim needs the passphrase.
    pub locked: bool,
    pub state: EnvelopeState,
    /// The round that is running, from 1. Null between rounds, and without any.
    pub round: Option<u32>,
    pub claimed_count: u64,
    pub claimed_amount: Amount,
    pub refunded: Amount,
    pub luckiest: Option<ShareView>,
}

impl EnvelopeView {
    /// An envelope that nobody has claimed from.
    pub fn new(id: Id, token: Token, terms: &Terms, now: Time) -> Self {
        let now = now.max(terms.created_at);
        let (has_started, mut shown) =
            (terms.starts_at <= now, Terms { lock: None, ..terms.clone() });
        shown.prizes.iter_mut().flatten().for_each(|tier| tier.remaining = Some(tier.count));
        Self {
            id,
            token,
            terms: shown,
            locked: terms.lock.is_some(),
            state: if has_started { EnvelopeState::Open } else { EnvelopeState::Scheduled },
            round: terms.running_round(now),
            claimed_count: 0,
            claimed_amount: Amount::ZERO,
            refunded: Amount::ZERO,
            luckiest: None,
        }
    }

    pub fn claim_by(&self, user: UserId) -> Claim {
        Claim::by(user, self.token)
    }

    /// The sum of all of an envelope's parts.
    pub fn of_parts(id: Id, token: Token, parts: &[PartStatus], now: Time) -> Self {
        let mut view = Self::new(id, token, &parts[0].terms, now);
        view.claimed_count = parts.iter().map(|part| part.claimed_count).sum();
        view.claimed_amount = parts.iter().map(|part| part.claimed_amount).sum();
        view.refunded = parts[0].refunded.unwrap_or_default();
        view.state = match parts[0].ending {
            _ if view.claimed_count == view.terms.count => EnvelopeState::Finished,
            Some(Ending::Expired) => EnvelopeState::Expired,
            Some(Ending::Cancelled) => EnvelopeState::Cancelled,
            _ if parts.iter().any(|part| part.is_frozen) => EnvelopeState::Frozen,
            _ => view.state,
        };
        if !matches!(view.state, EnvelopeState::Open | EnvelopeState::Frozen) {
            view.round = None;
        }
        for (index, tier) in view.terms.prizes.iter_mut().flatten().enumerate() {
            let left: i64 = parts.iter().map(|part| part.unclaimed_in_tier(index)).sum();
            tier.remaining = Some(left.try_into().unwrap_or(0));
        }
        view.luckiest =
            PartStatus::luckiest(parts).filter(|_| view.state == EnvelopeState::Finished).cloned();
        view
    }
}

impl ShareId {
    /// Whether some log could have a share with this id.
    pub fn is_possible(self) -> bool {
        self.position > 0 && self.log.part() < self.log.id().parts() && self.log.0 >> 63 == 0
    }
}

impl fmt::Display for ShareId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.log, self.position)
    }
}

impl FromStr for ShareId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(log, position): (&str, &str)| {
            Some(Self { log: LogId(log.parse().ok()?), position: position.parse().ok()? })
        };
        text.split_once('-').and_then(parse).ok_or("not an id that hongbao gave out")
    }
}

crate::serde_as_string!(ShareId);
