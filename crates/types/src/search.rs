//! The filters of the lists that find things.

use serde::{Deserialize, Serialize};

use crate::{EntryKind, EnvelopeState, MoneyKind, Refusal, Text, Time};

/// Which envelopes to find. It has exactly one of the first three.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EnvelopeFilter {
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
    pub state: Option<EnvelopeState>,
    pub count_min: Option<u64>,
}

/// Which sales to find. It has exactly one of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SaleFilter {
    pub reference: Option<Text>,
    pub state: Option<EnvelopeState>,
}

/// From `from` up to but not including `to`. An end that is absent is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub from: Option<Time>,
    pub to: Option<Time>,
}

/// Which entries to list; by default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryFilter {
    pub kind: Option<EntryKind>,
    pub money: Option<MoneyKind>,
    #[serde(flatten)]
    pub span: Span,
}

impl EnvelopeFilter {
    pub fn check(&self) -> Result<(), Refusal> {
        let given = [self.payment_id.is_some(), self.reference.is_some(), self.state.is_some()];
        let is_one = given.into_iter().filter(|is_given| *is_given).count() == 1;
        Refusal::unless(is_one, "give exactly one of `payment_id`, `reference` and `state`")?;
        Refusal::unless(
            self.count_min.is_none() || self.state.is_some(),
            "count_min: only with `state`",
        )?;
        check_state(self.state)
    }
}

impl SaleFilter {
    pub fn check(&self) -> Result<(), Refusal> {
        let is_one = self.reference.is_some() != self.state.is_some();
        Refusal::unless(is_one, "give exactly one of `reference` and `state`")?;
        check_state(self.state)
    }
}

fn check_state(state: Option<EnvelopeState>) -> Result<(), Refusal> {
    use EnvelopeState::{Frozen, Open, Scheduled};
    let is_listed = matches!(state, None | Some(Scheduled | Open | Frozen));
    Refusal::unless(is_listed, "state: must be `scheduled`, `open` or `frozen`")
}

impl Span {
    pub fn checked(self) -> Result<Self, Refusal> {
        let is_in_order = self.from.zip(self.to).is_none_or(|(from, to)| from <= to);
        Refusal::unless(is_in_order, "from: must not be later than `to`").map(|()| self)
    }

    /// With an open end as a time beyond every entry.
    pub fn ends(self) -> (Time, Time) {
        (self.from.unwrap_or_default().max(Time(0)), self.to.unwrap_or(Time::LAST).max(Time(0)))
    }

    pub fn contains(self, at: Time) -> bool {
        let (from, to) = self.ends();
        (from..to).contains(&at)
    }
}
