//! What has been committed for one envelope, and the rules that each page must keep.

use std::collections::BTreeMap;

use hongbao_rules::format::{Claims, Entry, Record, Refund, Won};
use hongbao_types::{Amendment, Ending, EntryKind, Id, Pool, Split, Terms, Time, UserId};

use super::{
    Turns, Verdict,
    books::Books,
    latest, released, rule,
    terms::{amended, check_pace, check_round, has_steady_pace},
    wishes::{Wish, Wishes},
};

/// A claim, as far as its effect goes: the user and the attempt.
pub type Try = (UserId, u32);

pub struct Envelope {
    pub id: Id,
    /// The present terms, which are part 0's.
    pub terms: Terms,
    /// The terms as sent, and after each amendment.
    versions: Vec<Terms>,
    amendments: Vec<Amendment>,
    /// Each version whose amendment has its answer, and since when.
    promised: Vec<(usize, Time)>,
    pub parts: Vec<Part>,
    pub refunded: Option<i64>,
    pub wishes: Wishes,
    /// The lowest `win_rate` at which each may have missed.
    pub missed: BTreeMap<Try, f64>,
    pub turns: Turns,
    /// Budget that has left one part and not reached the other.
    moving: BTreeMap<(u8, u8), Budget>,
}

#[derive(Clone, Default)]
pub struct Part {
    pub placed_at: Option<Time>,
    pub shares: Vec<Stored>,
    pub ending: Option<(Ending, Time)>,
    /// Each freeze and thaw, with when it was committed.
    pub freezes: Vec<(bool, Time)>,
    /// When each was decided, if the envelope is paced.
    pub stamps: Vec<Time>,
    /// When it last took terms that may change its pace, by its daemon's clock, and how many shares it had then.
    pub amended_at: Time,
    pub shares_at_amendment: usize,
    version: usize,
    left: Budget,
}

#[derive(Clone)]
pub struct Stored {
    pub by: Try,
    pub amount: i64,
    pub claimed_at: Time,
    pub committed_at: Time,
}

#[derive(Clone, Copy, Default)]
struct Budget {
    amount: i64,
    count: i64,
}

impl Budget {
    fn add(&mut self, sign: i64, pool: &Pool) -> Verdict {
        self.amount += sign * pool.amount.signed();
        self.count += sign * pool.count.cast_signed();
        rule(self.amount >= 0 && self.count >= 0, "more was taken than there was")
    }
}

impl Part {
    fn adopt(&mut self, versions: &[Terms], version: usize, at: Time) {
        let (old, new) = (&versions[self.version], &versions[version]);
        let pace = |terms: &Terms| (terms.release_per_sec, terms.release_from);
        if pace(old) != pace(new) || new.rounds.is_some() {
            (self.amended_at, self.shares_at_amendment) = (at, self.shares.len());
        }
        self.version = version;
    }

    pub fn is_frozen_at(&self, at: Time) -> bool {
        self.freezes.iter().rfind(|(_, since)| *since <= at).is_some_and(|(frozen, _)| *frozen)
    }

    pub fn share_of(&self, by: Try) -> Option<&Stored> {
        self.shares.iter().find(|share| share.by == by)
    }

    pub fn wins(&self, user: UserId) -> u32 {
        self.shares.iter().filter(|share| share.by.0 == user).count() as u32
    }
}

impl Envelope {
    pub fn new(id: Id, terms: &Terms) -> Self {
        Self {
            id,
            terms: terms.clone(),
            versions: vec![terms.clone()],
            amendments: Vec::new(),
            promised: Vec::new(),
            parts: vec![Part::default(); terms.parts.into()],
            refunded: None,
            wishes: Wishes::default(),
            missed: BTreeMap::new(),
            turns: Turns::default(),
            moving: BTreeMap::new(),
        }
    }

    fn shares(&self) -> impl Iterator<Item = &Stored> {
        self.parts.iter().flat_map(|part| &part.shares)
    }

    fn unclaimed(&self) -> i64 {
        self.terms.total.signed() - self.shares().map(|share| share.amount).sum::<i64>()
    }

    pub fn is_empty(&self) -> bool {
        self.shares().count() as u64 == self.terms.count
    }

    pub fn released(&self, stamps: &[Time], at: Time) -> u64 {
        released(self.terms.release_per_sec, self.terms.starts_at, stamps, at)
    }

    /// The terms by which a part may answer a request that arrived at that time.
    pub fn in_force(&self, part: &Part, at: Time) -> &[Terms] {
        let promised = self.promised.iter().filter(|(_, since)| *since < at);
        let oldest = promised.map(|(version, _)| *version).max().unwrap_or(0);
        &self.versions[oldest.min(part.version)..=part.version]
    }

    /// An amendment is getting its answer, after which every claim must obey it.
    pub fn finished(&mut self, number: u32, now: Time) -> Verdict {
        let Some(index) = self.amendments.iter().position(|it| it.number == number) else {
            return Ok(());
        };
        self.promised.push((index + 1, now));
        let obeys = |part: &Part| part.version > index || part.ending.is_some();
        rule(self.parts.iter().all(obeys), "answered before every part had the terms")
    }

    fn amend(&mut self, amendment: &Amendment, at: Time, books: &mut Books) -> Verdict {
        books.amendments.land(self.id, amendment)?;
        let is_next = self.amendments.last().is_none_or(|last| last.number < amendment.number);
        rule(is_next, "an old amendment overrode a new one")?;
        let terms = amended(&self.terms, amendment);
        let (amount, count) = (terms.total - self.terms.total, terms.count - self.terms.count);
        self.amendments.push(amendment.clone());
        self.versions.push(terms.clone());
        self.terms = terms;
        self.parts[0].adopt(&self.versions, self.amendments.len(), at);
        self.parts[0].left.add(1, &Pool { amount, count, tiers: Vec::new() })
    }

    /// Claims use up the earliest payments first. Each payment gets the rest of itself back.
    fn refund(&mut self, refund: &Refund, books: &mut Books) -> Verdict {
        let amount = refund.total().ok_or("a refund beyond any total")?.signed();
        rule(self.refunded.replace(amount).is_none(), "a second refund")?;
        rule(self.parts.iter().all(|part| part.ending.is_some()), "an early refund")?;
        let top_ups = self.amendments.iter().filter_map(|Amendment { number, changes, .. }| {
            Some((*number, changes.add_total?, &changes.payment_id))
        });
        let first = (0, self.versions[0].total, &self.terms.payment_id);
        let mut claimed = self.terms.total.signed() - self.unclaimed();
        for (attempt, paid, payment_id) in [first].into_iter().chain(top_ups) {
            let rest = (paid.signed() - claimed).max(0);
            claimed -= paid.signed() - rest;
            if rest > 0 {
                let entry =
                    Entry::new(EntryKind::Refund, self.id, self.terms.sender, rest, refund.at);
                let (external, payment_id) = (payment_id.is_some(), payment_id.clone());
                books.owe(Entry { attempt, external, payment_id, ..entry })?;
            }
        }
        rule(amount == self.unclaimed(), "the refund is not what was left")
    }

    pub fn committed(
        &mut self,
        number: u8,
        record: &Record,
        now: Time,
        books: &mut Books,
    ) -> Verdict {
        let total = self.versions[0].total.signed();
        rule(books.sent.get(&self.id) == Some(&total), "an envelope that nobody paid for")?;
        self.apply(number, record, now, books)
    }

    /// The amount and the count that a part adds to its row.
    pub fn left(&self, number: u8) -> (i64, i64) {
        let Part { left, ending, .. } = self.parts[usize::from(number)];
        (if ending.is_some() { 0 } else { left.amount }, left.count)
    }

    fn apply(&mut self, number: u8, record: &Record, now: Time, books: &mut Books) -> Verdict {
        let part = &mut self.parts[usize::from(number)];
        let is_frozen = part.is_frozen_at(now);
        match record {
            Record::Envelope { pool, .. } => {
                part.placed_at = Some(now);
                part.left.add(1, pool)
            }
            Record::Frozen(is_frozen) => {
                part.freezes.push((*is_frozen, now));
                Ok(())
            }
            Record::Refund(refund) => self.refund(refund, books),
            _ if part.ending.is_some() => Err("a closed log was changed"),
            Record::Amended { at, amendment } if number == 0 => self.amend(amendment, *at, books),
            Record::Adopted { at, terms } => {
                let version = terms.amendments as usize;
                rule(version > part.version, "a part went back to older terms")?;
                rule(self.versions.get(version) == Some(terms), "terms that part 0 never had")?;
                part.adopt(&self.versions, version, *at);
                Ok(())
            }
            // Part 0 passes a top-up on even while it is frozen.
            Record::Give { to, pool } if !is_frozen || (number == 0 && part.version > 0) => {
                part.left.add(-1, pool)?;
                self.moving.entry((number, *to)).or_default().add(1, pool)
            }
            _ if is_frozen => Err("a frozen log was changed"),
            Record::Claims(claims) => {
                rule(claims.first as usize == part.shares.len() + 1, "a gap in the positions")?;
                part.stamps.extend(claims.shares.is_empty().then_some(claims.at));
                claims.shares.iter().try_for_each(|won| self.grant(number, claims, won, now, books))
            }
            Record::Close(ending) => {
                part.ending = Some((*ending, now));
                let is_following = self.parts[0].ending.is_some_and(|(first, _)| first == *ending);
                rule(is_following, "a part closed ahead of part 0, or otherwise")?;
                match ending {
                    Ending::Finished => rule(self.is_empty(), "finished with shares left"),
                    Ending::Expired => rule(latest(now) >= self.terms.expires_at, "expired early"),
                    Ending::Cancelled => self.wishes.grant(Wish::Cancel),
                }
            }
            Record::Take { from, pool } => {
                self.moving.entry((*from, number)).or_default().add(-1, pool)?;
                part.left.add(1, pool)
            }
            _ => Err("not an envelope's record"),
        }
    }

    fn grant(
        &mut self,
        number: u8,
        claims: &Claims,
        &Won(user, amount, attempt): &Won,
        now: Time,
        books: &mut Books,
    ) -> Verdict {
        let part = &self.parts[usize::from(number)];
        let (by, at, terms) = ((user, attempt), claims.at, &self.versions[part.version]);
        rule(part.share_of(by).is_none(), "one claim won twice")?;
        rule(part.wins(user) < terms.max_wins, "a user won more than `max_wins`")?;
        self.wishes.grant(Wish::Share { user, attempt })?;
        let has_missed =
            self.missed.get(&by).is_some_and(|rate| terms.win_rate.unwrap_or(1.0) <= *rate);
        rule(!has_missed, "an attempt missed, and then won at no better rate")?;
        // A share is never dated before the last, which a fast clock may have put beyond a new end.
        let is_dragged = part.shares.last().is_some_and(|last| last.claimed_at == at);
        let is_in_time = (terms.starts_at..terms.expires_at).contains(&at);
        rule(is_in_time || is_dragged, "a share out of its time")?;
        rule(part.shares.last().is_none_or(|last| last.claimed_at <= at), "time went back")?;
        check_pace(terms, part, at)?;
        check_round(terms, part, user, at)?;
        let bounds = terms.min_share..=terms.max_share.unwrap_or(terms.total);
        rule(bounds.contains(&amount), "a share out of its bounds")?;
        let mean = terms.total.units() / terms.count;
        let is_even = (mean..=mean + 1).contains(&amount.units());
        let was_topped_up = self.terms.top_ups > 0;
        rule(terms.split != Split::Equal || is_even || was_topped_up, "an unequal share")?;
        if let Some(prizes) = &terms.prizes {
            let tier = prizes.iter().filter(|prize| prize.amount == amount);
            let won = self.shares().filter(|share| share.amount == amount.signed()).count();
            rule((won as u64) < tier.map(|prize| prize.count).sum(), "a prize beyond its tier")?;
        }

        let part = &mut self.parts[usize::from(number)];
        part.left.add(-1, &Pool { amount, count: 1, tiers: Vec::new() })?;
        let amount = amount.signed();
        let (claimed_at, committed_at) = (at, now);
        part.shares.push(Stored { by, amount, claimed_at, committed_at });
        if terms.parts == 1 && part.left.count == 0 {
            part.ending = Some((Ending::Finished, now));
        }
        let (position, external) = (part.shares.len() as u32, terms.payment_id.is_some());
        let entry = Entry::new(EntryKind::Claim, self.id, user, amount, at);
        books.owe(Entry { attempt, position, external, coupon: terms.coupon_template, ..entry })
    }

    pub fn check_end(&self) -> Verdict {
        rule(self.parts.iter().all(|part| part.ending.is_some()), "a part never closed")?;
        rule(self.unclaimed() == self.refunded.unwrap_or(0), "claims and refund miss the total")?;
        rule(!self.is_empty() || self.unclaimed() == 0, "the last share left money behind")?;
        let mut times: Vec<_> = self.shares().map(|share| share.claimed_at).collect();
        times.sort_unstable();
        let is_paced = (1..).zip(times).all(|(nth, at)| nth <= self.released(&[], at));
        rule(
            is_paced || !has_steady_pace(&self.terms),
            "shares came out faster than `release_per_sec`",
        )
    }
}
