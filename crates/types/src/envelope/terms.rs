//! An envelope as it is asked for, and its terms once it is sent.

use serde::{Deserialize, Serialize};

use crate::{Amount, Id, Metadata, Refusal, ReleaseRate, Round, Text, Time, UserId, is_default};

/// How a total is cut into shares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// Between the minimum and about twice the remaining mean.
    #[default]
    Lucky,
    /// Every way to cut the total is equally likely.
    Fair,
    /// Shares differ by one unit at most.
    Equal,
    /// Drawn without replacement from fixed tiers.
    Prizes,
}

/// One tier of `prizes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Prize {
    pub amount: Amount,
    pub count: u64,
}

/// A [`Prize`] in an envelope's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tier {
    pub amount: Amount,
    pub count: u64,
    /// How many nobody has won. Only an envelope's answer has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remaining: Option<u64>,
}

impl From<Prize> for Tier {
    fn from(Prize { amount, count }: Prize) -> Self {
        Self { amount, count, remaining: None }
    }
}

/// The body of a send.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewEnvelope {
    pub sender: UserId,
    pub total: Amount,
    pub count: u64,
    pub split: Option<Split>,
    pub min_share: Option<Amount>,
    pub max_share: Option<Amount>,
    pub prizes: Option<Vec<Prize>>,
    pub greeting: Option<Text<0, 256>>,
    pub starts_at: Option<Time>,
    pub ttl_secs: Option<u32>,
    pub recipients: Option<Vec<UserId>>,
    pub group: Option<Text>,
    pub passphrase: Option<Text>,
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
    pub parts: Option<u8>,
    pub attempts: Option<u32>,
    pub max_wins: Option<u32>,
    pub win_rate: Option<f64>,
    pub release_per_sec: Option<ReleaseRate>,
    pub coupon_template: Option<Id>,
    pub rounds: Option<Vec<Round>>,
    pub max_wins_per_round: Option<u32>,
    pub metadata: Option<Metadata>,
}

/// An envelope's terms, checked and with every default filled in.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Terms {
    pub sender: UserId,
    pub total: Amount,
    pub count: u64,
    pub split: Split,
    pub min_share: Amount,
    pub max_share: Option<Amount>,
    pub prizes: Option<Vec<Tier>>,
    pub greeting: Option<Text<0, 256>>,
    pub created_at: Time,
    pub starts_at: Time,
    pub ttl_secs: u32,
    pub expires_at: Time,
    pub recipients: Option<Vec<UserId>>,
    pub group: Option<Text>,
    /// A salted hash of the passphrase. Stored, and never shown.
    #[cfg_attr(feature = "openapi", schema(ignore))]
    pub lock: Option<String>,
    pub payment_id: Option<Text>,
    pub reference: Option<Text>,
    pub parts: u8,
    pub attempts: u32,
    pub max_wins: u32,
    pub win_rate: Option<f64>,
    pub release_per_sec: Option<ReleaseRate>,
    /// When an amendment last set `release_per_sec`.
    pub release_from: Option<Time>,
    pub coupon_template: Option<Id>,
    pub rounds: Option<Vec<Round>>,
    pub max_wins_per_round: Option<u32>,
    pub metadata: Option<Metadata>,
    /// How many amendments these terms include; absent if none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub amendments: u32,
    /// How many of those were top-ups; absent if none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub top_ups: u32,
}

impl NewEnvelope {
    pub const PART_SHARES_MAX: u64 = 10_000_000;
    pub const RECIPIENTS_MAX: usize = 2_000;
    pub const TIERS_MAX: usize = 100;
    pub const ATTEMPTS_MAX: u32 = 10_000;

    pub fn new(sender: UserId, total: Amount, count: u64) -> Self {
        Self {
            sender,
            total,
            count,
            split: None,
            min_share: None,
            max_share: None,
            prizes: None,
            greeting: None,
            starts_at: None,
            ttl_secs: None,
            recipients: None,
            group: None,
            passphrase: None,
            payment_id: None,
            reference: None,
            parts: None,
            attempts: None,
            max_wins: None,
            win_rate: None,
            release_per_sec: None,
            coupon_template: None,
            rounds: None,
            max_wins_per_round: None,
            metadata: None,
        }
    }

    /// The terms that this send would have at `now`, or the first reason that it is impossible.
    pub fn terms(&self, now: Time) -> Result<Terms, Refusal> {
        let (starts_at, expires_at) = self.schedule(now)?;
        let max_wins = self.max_wins.unwrap_or(1);
        let implied = if self.prizes.is_some() { Split::Prizes } else { Split::Lucky };
        let terms = Terms {
            sender: self.sender,
            total: self.total,
            count: self.count,
            split: self.split.unwrap_or(implied),
            min_share: self.min_share.unwrap_or(Amount::ONE),
            max_share: self.max_share,
            prizes: self.prizes.as_ref().map(|all| all.iter().copied().map(Tier::from).collect()),
            greeting: self.greeting.clone(),
            created_at: now,
            starts_at,
            ttl_secs: starts_at.secs_until(expires_at),
            expires_at,
            recipients: self.recipients.clone(),
            group: self.group.clone(),
            lock: self.passphrase.as_ref().map(|phrase| lock(now, phrase.as_bytes())),
            payment_id: self.payment_id.clone(),
            reference: self.reference.clone(),
            parts: self.parts.unwrap_or_else(|| self.parts_by_default()),
            attempts: self.attempts.unwrap_or(1),
            max_wins,
            win_rate: self.win_rate.map(round_win_rate),
            release_per_sec: self.release_per_sec,
            release_from: None,
            coupon_template: self.coupon_template,
            rounds: self.rounds.clone(),
            max_wins_per_round: self.max_wins_per_round.or(self.rounds.as_ref().map(|_| max_wins)),
            metadata: self.metadata.clone(),
            amendments: 0,
            top_ups: 0,
        };
        terms.check_shares()?;
        match (terms.split, self.prizes.as_deref()) {
            (Split::Prizes, prizes) => {
                check_tiers("", prizes.unwrap_or_default(), &terms, terms.total, terms.count)?
            }
            (_, prizes) => {
                Refusal::unless(prizes.is_none(), "prizes: only for the `prizes` split")?
            }
        }
        terms.check_limits()?;
        terms.check_rates()?;
        Ok(terms)
    }

    /// A plain envelope has one part if it fits, so that its positions count from 1 to `count`.
    fn parts_by_default(&self) -> u8 {
        let is_campaign = self.attempts.is_some()
            || self.win_rate.is_some()
            || self.release_per_sec.is_some()
            || self.coupon_template.is_some()
            || self.rounds.is_some()
            || self.count > Self::PART_SHARES_MAX;
        if !is_campaign || self.recipients.is_some() {
            return 1;
        }
        let for_speed = (self.count / 100_000).clamp(1, 8);
        for_speed.max(self.count.div_ceil(Self::PART_SHARES_MAX)).min(Id::PARTS_MAX.into()) as u8
    }
}

impl Terms {
    pub fn prizes(&self) -> &[Tier] {
        self.prizes.as_deref().unwrap_or_default()
    }

    /// Whether the money came from, and goes back to, the caller's own payment system.
    pub fn is_external(&self) -> bool {
        self.payment_id.is_some()
    }

    pub fn opens_with(&self, passphrase: &[u8]) -> bool {
        self.lock.as_ref().is_none_or(|stored| *stored == lock(self.created_at, passphrase))
    }

    fn check_shares(&self) -> Result<(), Refusal> {
        let total = self.total.times(1);
        Refusal::unless(total > 0, "total: must be at least 1")?;
        Refusal::unless(self.count > 0, "count: must be at least 1")?;
        Refusal::unless(self.min_share > Amount::ZERO, "min_share: must be at least 1")?;
        Refusal::unless(
            self.min_share.times(self.count) <= total,
            "total: too small to give each of `count` shares its `min_share`",
        )?;
        let Some(max_share) = self.max_share else { return Ok(()) };
        Refusal::unless(self.split != Split::Fair, "max_share: the `fair` split takes none")?;
        Refusal::unless(
            max_share.times(self.count) >= total,
            "max_share: too small for `count` shares to add up to `total`",
        )
    }

    fn check_limits(&self) -> Result<(), Refusal> {
        let parts = u64::from(self.parts);
        Refusal::unless((1..=Id::PARTS_MAX).contains(&self.parts), "parts: must be 1 to 64")?;
        Refusal::unless(parts <= self.count, "parts: cannot be more than `count`")?;
        Refusal::unless(
            self.count <= parts * NewEnvelope::PART_SHARES_MAX,
            "count: at most 10 million for each of `parts`",
        )?;
        if let Some(recipients) = &self.recipients {
            let listed = (1..=NewEnvelope::RECIPIENTS_MAX).contains(&recipients.len());
            Refusal::unless(listed, "recipients: give 1 to 2,000 users")?;
            Refusal::unless(parts == 1, "recipients: only for an envelope of one part")?;
        }
        let attempts = (1..=NewEnvelope::ATTEMPTS_MAX).contains(&self.attempts);
        Refusal::unless(attempts, "attempts: must be 1 to 10,000")?;
        let max_wins = (1..=self.attempts).contains(&self.max_wins);
        Refusal::unless(max_wins, "max_wins: must be from 1 to `attempts`")?;
        let Some(per_round) = self.max_wins_per_round else { return Ok(()) };
        Refusal::unless(self.rounds.is_some(), "max_wins_per_round: only with `rounds`")?;
        let is_within = (1..=self.max_wins).contains(&per_round);
        Refusal::unless(is_within, "max_wins_per_round: must be from 1 to `max_wins`")
    }

    pub(super) fn check_rates(&self) -> Result<(), Refusal> {
        let win_rate = self.win_rate.is_none_or(|rate| (0.0..=1.0).contains(&rate));
        Refusal::unless(win_rate, "win_rate: must be from 0 to 1")?;
        ReleaseRate::check(self.release_per_sec)
    }
}

/// Checks the prizes of a send, or of a top-up, whose fields' names begin with `prefix`.
pub(super) fn check_tiers(
    prefix: &str,
    prizes: &[Prize],
    terms: &Terms,
    total: Amount,
    count: u64,
) -> Result<(), Refusal> {
    let bounds = terms.min_share..=terms.max_share.unwrap_or(Amount::MAX);
    let sum = |of: fn(&Prize) -> u128| prizes.iter().map(of).sum::<u128>();
    let fault = if !(1..=NewEnvelope::TIERS_MAX).contains(&prizes.len()) {
        "give 1 to 100 tiers".into()
    } else if !prizes.iter().all(|prize| prize.count > 0 && bounds.contains(&prize.amount)) {
        "each tier needs a count of 1 or more, and an amount within the shares' bounds".into()
    } else if sum(|prize| prize.count.into()) != count.into() {
        format!("the tiers' counts must add up to `{prefix}count`")
    } else if sum(|prize| prize.amount.times(prize.count)) != total.times(1) {
        format!("the tiers must add up to `{prefix}total`")
    } else {
        return Ok(());
    };
    Err(Refusal::invalid(format!("{prefix}prizes: {fault}")))
}

/// With more digits than these, JSON may read back as a neighbouring number.
pub(super) fn round_win_rate(rate: f64) -> f64 {
    (rate * 1e15).round() / 1e15
}

fn lock(salt: Time, passphrase: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&salt.0.to_le_bytes()).update(passphrase).finalize().to_hex()[..32].to_owned()
}
