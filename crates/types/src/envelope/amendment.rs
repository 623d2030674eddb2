//! Changes to an envelope's terms after it was sent.

use serde::{Deserialize, Serialize};

use super::terms::{check_tiers, round_win_rate};
use crate::{Amount, NewEnvelope, Prize, Refusal, ReleaseRate, Split, Terms, Text, Tier, Time};

/// The body of an amendment. What it leaves out stays as it is.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewAmendment {
    /// A top-up, which also needs `add_count` or `add_prizes`.
    pub add_total: Option<Amount>,
    pub add_count: Option<u64>,
    pub add_prizes: Option<Vec<Prize>>,
    /// The new payment that funds the top-up, if the envelope was sent with one.
    pub payment_id: Option<Text>,
    pub win_rate: Option<f64>,
    pub release_per_sec: Option<ReleaseRate>,
    pub expires_at: Option<Time>,
    pub reference: Option<Text>,
}

/// An amendment, as it is stored and listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Amendment {
    /// From 1 within the envelope. One that came too late leaves a gap.
    pub number: u32,
    pub at: Time,
    /// The name of the API key that asked for it.
    pub key_name: String,
    #[serde(flatten)]
    pub changes: NewAmendment,
}

impl Amendment {
    /// These bound the memory of one envelope or sale, and the size of an envelope's refund.
    pub const COUNT_MAX: u32 = 100_000;
    pub const TOP_UPS_MAX: u32 = 1_000;
}

impl Terms {
    /// The terms after changes that were asked for `at` that time, or the first reason against them.
    ///
    /// Each reason depends only on terms that never change, or on sums that only grow. So changes
    /// that these terms refuse are refused by all later terms too.
    pub fn amended(&self, changes: &NewAmendment, at: Time) -> Result<Self, Refusal> {
        let only_notes =
            NewAmendment { reference: changes.reference.clone(), ..Default::default() };
        Refusal::unless(
            *changes != only_notes,
            "give at least one of `add_total`, `win_rate`, `release_per_sec` and `expires_at`",
        )?;
        let mut terms = Self {
            amendments: self.amendments + 1,
            win_rate: changes.win_rate.map(round_win_rate).or(self.win_rate),
            release_per_sec: changes.release_per_sec.or(self.release_per_sec),
            release_from: changes.release_per_sec.map(|_| at).or(self.release_from),
            ..self.clone()
        };
        terms.check_rates()?;
        if let Some(expires_at) = changes.expires_at {
            terms.move_end(expires_at, at)?;
        }
        match changes.add_total {
            Some(amount) => terms.top_up(amount, changes, at)?,
            None => {
                let adds_shares = changes.add_count.is_some() || changes.add_prizes.is_some();
                Refusal::unless(
                    !adds_shares,
                    "add_total: needed with `add_count` or `add_prizes`",
                )?;
                Refusal::unless(changes.payment_id.is_none(), "payment_id: only with `add_total`")?;
            }
        }
        Ok(terms)
    }

    /// The last round ends with the envelope. An earlier end does not merge the rounds that it cuts
    /// off into another, so their shares are refunded.
    fn move_end(&mut self, expires_at: Time, now: Time) -> Result<(), Refusal> {
        self.ttl_secs = now.ttl_until(self.starts_at, expires_at)?;
        self.expires_at = expires_at;
        let last = self.rounds.as_mut().and_then(|rounds| rounds.last_mut());
        if let Some(last) = last.filter(|last| last.starts_at < expires_at) {
            last.ends_at = expires_at;
        }
        Ok(())
    }

    fn top_up(&mut self, amount: Amount, changes: &NewAmendment, at: Time) -> Result<(), Refusal> {
        Refusal::unless(
            changes.payment_id.is_some() == self.is_external(),
            "payment_id: a top-up needs one if the envelope was sent with one, and otherwise takes none",
        )?;
        Refusal::unless(self.top_ups < Amendment::TOP_UPS_MAX, "add_total: at most 1,000 top-ups")?;
        let count = self.added_count(amount, changes)?;
        Refusal::unless(
            count
                <= (u64::from(self.parts) * NewEnvelope::PART_SHARES_MAX)
                    .saturating_sub(self.count),
            "add_count: at most 10 million shares in all for each of `parts`",
        )?;
        let total = Amount::new(self.total.units() + amount.units());
        self.total = total.ok_or(Refusal::invalid("add_total: the total would pass 10^15"))?;
        (self.count, self.top_ups) = (self.count + count, self.top_ups + 1);

        if let Some((index, rounds)) = self.round_at(at).zip(self.rounds.as_mut()) {
            rounds[index].count += count;
        }
        for prize in changes.add_prizes.iter().flatten() {
            let tiers = self.prizes.get_or_insert_default();
            match tiers.iter_mut().find(|tier| tier.amount == prize.amount) {
                Some(tier) => tier.count += prize.count,
                None => tiers.push(Tier::from(*prize)),
            }
        }
        let fits = self.prizes().len() <= NewEnvelope::TIERS_MAX;
        Refusal::unless(fits, "add_prizes: an envelope has at most 100 tiers")
    }

    /// The top-up must be possible as an envelope of its own, so that any mix of the two is too.
    fn added_count(&self, amount: Amount, changes: &NewAmendment) -> Result<u64, Refusal> {
        let prizes = changes.add_prizes.as_deref();
        Refusal::unless(
            prizes.is_some() == (self.split == Split::Prizes),
            "add_prizes: a top-up needs them if the split is `prizes`, and otherwise takes none",
        )?;
        let in_prizes =
            prizes.map(|all| all.iter().map(|it| it.count).fold(0, u64::saturating_add));
        let count = changes.add_count.or(in_prizes).unwrap_or(0);
        if let Some(prizes) = prizes {
            check_tiers("add_", prizes, self, amount, count)?;
        }
        Refusal::unless(count > 0, "add_count: must be at least 1")?;
        Refusal::unless(
            self.min_share.times(count) <= amount.times(1),
            "add_total: too small to give each of `add_count` shares its `min_share`",
        )?;
        Refusal::unless(
            self.max_share.is_none_or(|max_share| max_share.times(count) >= amount.times(1)),
            "add_total: too large for `add_count` shares of at most `max_share`",
        )?;
        Ok(count)
    }
}
