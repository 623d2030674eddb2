//! How an amendment changes an envelope's terms, and what rounds and `release_per_sec` let out.

use hongbao_types::{Amendment, Terms, Tier, Time, UserId};

use super::{Verdict, envelope::Part, released, rule};

pub fn amended(terms: &Terms, Amendment { at, changes, .. }: &Amendment) -> Terms {
    let mut terms = terms.clone();
    terms.amendments += 1;
    terms.win_rate = changes.win_rate.or(terms.win_rate);
    if changes.release_per_sec.is_some() {
        (terms.release_per_sec, terms.release_from) = (changes.release_per_sec, Some(*at));
    }
    if let Some(end) = changes.expires_at {
        (terms.expires_at, terms.ttl_secs) = (end, terms.starts_at.secs_until(end));
        let last = terms.rounds.iter_mut().flatten().last();
        last.into_iter().filter(|it| it.starts_at < end).for_each(|it| it.ends_at = end);
    }
    let Some(amount) = changes.add_total else { return terms };
    let prizes = || changes.add_prizes.iter().flatten();
    let count = changes.add_count.unwrap_or(prizes().map(|prize| prize.count).sum());
    (terms.total, terms.count) = (terms.total + amount, terms.count + count);
    terms.top_ups += 1;
    if let Some(rounds) = &mut terms.rounds {
        let index = rounds.iter().position(|it| it.ends_at > *at).unwrap_or(rounds.len() - 1);
        rounds[index].count += count;
    }
    for prize in prizes() {
        let tiers = terms.prizes.get_or_insert_default();
        match tiers.iter_mut().find(|tier| tier.amount == prize.amount) {
            Some(tier) => tier.count += prize.count,
            None => tiers.push(Tier::from(*prize)),
        }
    }
    terms
}

/// Whether one rate has applied from the start. Only then does the model know what is out exactly.
pub fn has_steady_pace(terms: &Terms) -> bool {
    terms.rounds.is_none() && terms.release_from.is_none()
}

/// Whether the part may give out one more share at that time.
pub fn check_pace(terms: &Terms, part: &Part, at: Time) -> Verdict {
    let (rate, parts) = (terms.release_per_sec, u64::from(terms.parts));
    if has_steady_pace(terms) {
        let portion = released(rate, terms.starts_at, &part.stamps, at).div_ceil(parts);
        return rule((part.shares.len() as u64) < portion, "a share ahead of its part's pace");
    }
    // Since the round or the terms began, at most a second's worth more than the rate gives.
    let round = terms.rounds().iter().rfind(|round| round.starts_at <= at);
    let since = round.map_or(part.amended_at.max(terms.starts_at), |round| round.starts_at);
    let recent = part.shares[part.shares_at_amendment..].iter();
    let recent = recent.filter(|share| round.is_none() || share.claimed_at >= since).count();
    let most = released(rate, since, &[], at.max(since).plus_secs(1)).div_ceil(parts);
    rule(!part.freezes.is_empty() || recent as u64 <= most, "a burst for the time before")
}

/// The shares of the rounds that have begun.
pub fn in_rounds_by(terms: &Terms, at: Time) -> u64 {
    terms.rounds().iter().filter(|round| round.starts_at <= at).map(|round| round.count).sum()
}

/// Whether the rounds let the part give this user one more share at that time.
pub fn check_round(terms: &Terms, part: &Part, user: UserId, at: Time) -> Verdict {
    let Some(round) = terms.rounds().iter().rfind(|round| round.starts_at <= at) else {
        return Ok(());
    };
    let wins = part.shares.iter().filter(|it| it.by.0 == user && it.claimed_at >= round.starts_at);
    rule(Some(wins.count() as u32) < terms.max_wins_per_round, "beyond `max_wins_per_round`")?;
    if terms.rounds().last() == Some(round) {
        return Ok(());
    }
    rule(at < round.ends_at, "a share between two rounds")?;
    let portion = in_rounds_by(terms, at).div_ceil(terms.parts.into());
    rule((part.shares.len() as u64) < portion, "a share of a later round")
}
