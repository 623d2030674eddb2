//! What became of the money that callers pay out in their own systems.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Code, EntryView, Refusal, Text, Time};

/// How far the money of a share, or of another entry that the caller pays, has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Payout {
    /// Won, and not yet in the ledger.
    Pending,
    /// In the ledger and the event feed.
    Posted,
    /// Accepted by the webhook's receiver.
    Delivered,
    /// An operator moved the webhook's cursor over it.
    Skipped,
    /// The caller has reported that it is paid.
    Paid,
    /// The caller has reported that it could not pay.
    Failed,
}

/// What a caller can report. The stored numbers never change, and a higher one is never replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum PayoutState {
    Failed = 1,
    Paid = 2,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PayoutReport {
    /// The entry's id.
    pub id: Text,
    pub state: PayoutState,
    pub reason: Option<Text<0>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PayoutReports {
    pub items: Vec<PayoutReport>,
}

/// What became of one report: the entry's `state` now, or the `code` and `detail` of a refusal.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PayoutResult {
    pub id: Text,
    pub state: Option<PayoutState>,
    pub code: Option<Code>,
    pub detail: Option<Cow<'static, str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PayoutResults {
    /// In the order of the reports.
    pub results: Vec<PayoutResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FailedPayout {
    #[serde(flatten)]
    pub entry: EntryView,
    pub reason: Option<Text<0>>,
    /// When the failure was last reported.
    pub failed_at: Time,
}

impl PayoutReports {
    pub const ITEMS_MAX: usize = 1_000;

    pub fn check(&self) -> Result<(), Refusal> {
        Refusal::unless(self.items.len() <= Self::ITEMS_MAX, "items: at most 1,000 in one call")
    }
}

impl PayoutResult {
    pub fn new(id: Text, result: Result<PayoutState, Refusal>) -> Self {
        let state = result.as_ref().ok().copied();
        let (code, detail) = result.err().map(|refusal| (refusal.code, refusal.detail)).unzip();
        Self { id, state, code, detail }
    }
}

impl From<PayoutState> for Payout {
    fn from(state: PayoutState) -> Self {
        match state {
            PayoutState::Failed => Self::Failed,
            PayoutState::Paid => Self::Paid,
        }
    }
}
