//! Whether an envelope's answer was true of committed state at the moment that it left the shard.

use hongbao_rules::engine::Command;
use hongbao_types::{
    Amount, Claim, Code, Ending, PartStatus, Reply, Share, ShareView, Terms, Time,
};

use super::{
    Asked, Verdict,
    books::Books,
    envelope::{Envelope, Part},
    latest, released, rule,
    terms::{has_steady_pace, in_rounds_by},
    wishes::Wish,
};

impl Envelope {
    /// The refusal that the terms alone call for.
    fn bar(&self, claim: &Claim) -> Option<Code> {
        let (terms, shown) = (&self.terms, &claim.credentials);
        if claim.attempt > terms.attempts {
            Some(Code::InvalidRequest)
        } else if terms.recipients.as_ref().is_some_and(|users| !users.contains(&claim.user))
            || terms.group.as_ref().is_some_and(|group| group.as_bytes() != shown.group())
        {
            Some(Code::NotInvited)
        } else {
            let is_wrong = terms.lock.is_some() && shown.passphrase() != b"fortune";
            is_wrong.then_some(Code::WrongPassphrase)
        }
    }

    fn wish(&self, asked: &Asked) -> Option<Wish> {
        match &asked.request.command {
            Command::Claim(claim) if self.bar(claim).is_none() => {
                Some(Wish::Share { user: claim.user, attempt: claim.attempt })
            }
            Command::Close(Ending::Cancelled) if asked.request.log.part() == 0 => {
                Some(Wish::Cancel)
            }
            _ => None,
        }
    }

    fn part(&self, asked: &Asked) -> &Part {
        &self.parts[usize::from(asked.request.log.part())]
    }

    pub fn asked(&mut self, asked: &Asked) {
        if let Some(wish) = self.wish(asked) {
            self.wishes.make(wish);
        }
    }

    pub fn answered(
        &mut self,
        asked: &Asked,
        reply: &Reply,
        now: Time,
        books: &mut Books,
    ) -> Verdict {
        if matches!(reply, Reply::Refused(refusal) if refusal.code != Code::Unknown)
            && let Some(wish) = self.wish(asked)
        {
            self.wishes.refuse(wish)?;
        }
        let part = self.part(asked);
        match (&asked.request.command, reply) {
            (_, Reply::Refused(no)) if matches!(no.code, Code::Busy | Code::Unknown) => Ok(()),
            (_, Reply::Refused(no)) if no.code == Code::NotFound => rule(
                part.placed_at.is_none_or(|at| at >= asked.at),
                "`not_found`, and it was there",
            ),
            (_, Reply::Refused(no)) if no.code == Code::Frozen => {
                rule(was_frozen(part, true, asked), "`frozen`, and it was not")
            }
            (Command::Claim(claim) | Command::Peek(claim), Reply::Refused(no)) => {
                self.check_refusal(asked, claim, no.code, now)
            }
            (Command::Claim(claim) | Command::Peek(claim), Reply::Share { share, replayed }) => {
                self.check_share(asked, claim, share, *replayed)
            }
            (Command::Peek(claim), Reply::Available) => {
                let won = part.share_of((claim.user, claim.attempt));
                let changes = [won.map(|share| share.committed_at), part.ending.map(|end| end.1)];
                let is_fresh = changes.iter().flatten().all(|at| *at >= asked.horizon());
                rule(is_fresh && self.bar(claim).is_none(), "`available`, and it was not")
            }
            (Command::Amend(amendment), _) => {
                let is_taken = matches!(reply, Reply::Part(_));
                // With no ending, only the limit on a total can refuse one of the callers' top-ups.
                let total =
                    amendment.changes.add_total.map_or(0, Amount::units) + self.terms.total.units();
                let has_cause = part.ending.is_some() || total > Amount::MAX.units();
                rule(is_taken || has_cause, "an amendment was refused for no reason")?;
                books.amendments.log_answered(self.id, amendment.number, is_taken)
            }
            (Command::Status, Reply::Part(status)) => self.check_status(asked, status),
            (Command::Shares { .. }, Reply::Shares(shown)) => {
                let is_stored = |view: &ShareView| {
                    let stored = part.share_of((view.user, view.attempt));
                    stored.is_some_and(|share| share.amount == view.amount.signed())
                };
                rule(shown.iter().all(is_stored), "a list has a share that is not committed")
            }
            (Command::SharesOf(user), Reply::Shares(shown)) => {
                let stored = || part.shares.iter().filter(|share| share.by.0 == *user);
                let old = stored().filter(|share| share.committed_at < asked.horizon()).count();
                let amounts = stored().map(|share| share.amount).take(shown.len());
                let is_stored = amounts.eq(shown.iter().map(|share| share.amount.signed()));
                rule(is_stored && shown.len() >= old, "a user's shares are not those stored")
            }
            (Command::Close(_), Reply::Done) => {
                rule(part.ending.is_some(), "closed only in memory")
            }
            (Command::Freeze(is_frozen), Reply::Done) => rule(
                part.ending.is_some() || was_frozen(part, *is_frozen, asked),
                "frozen or thawed only in memory",
            ),
            (Command::Claim(_) | Command::Peek(_) | Command::Status, _) => Err("no such answer"),
            (_, reply) => rule(*reply == Reply::Done, "no such answer"),
        }
    }

    fn check_share(&mut self, asked: &Asked, claim: &Claim, share: &Share, old: bool) -> Verdict {
        let stored = self.part(asked).shares.get(share.id.position as usize - 1);
        let stored = stored.ok_or("a share that is not committed")?;
        let told = ((claim.user, claim.attempt), share.amount.signed(), share.claimed_at);
        let is_same = told == (stored.by, stored.amount, stored.claimed_at);
        rule(is_same && share.id.log == asked.request.log, "a share other than the one stored")?;
        if old { Ok(()) } else { self.turns.serve(asked, share.id.position) }
    }

    fn check_refusal(&mut self, asked: &Asked, claim: &Claim, code: Code, now: Time) -> Verdict {
        if let Some(bar) = self.bar(claim) {
            return rule(code == bar, "not the refusal that the terms call for");
        }
        let (terms, part, by) = (&self.terms, self.part(asked), (claim.user, claim.attempt));
        let is_peek = matches!(asked.request.command, Command::Peek(_));
        let ending = part.ending.map(|(ending, _)| ending);
        if let Some(won) = part.share_of(by) {
            let may_change = match code {
                Code::NotStarted | Code::AllHeld => true,
                Code::LimitReached if terms.rounds.is_some() => true,
                Code::Missed if terms.amendments > 0 => true,
                _ => is_peek,
            };
            rule(may_change && won.committed_at >= asked.horizon(), "a winner was refused")?;
        }
        let in_force = self.in_force(part, asked.at);
        match code {
            Code::SoldOut => {
                rule(self.is_empty(), "`sold_out` before every share was committed")?;
                self.turns.check(asked)
            }
            Code::Expired if is_peek => {
                let is_over = in_force.iter().any(|terms| latest(now) >= terms.expires_at);
                rule(is_over || ending == Some(Ending::Expired), "`expired` early")
            }
            Code::Expired => rule(ending == Some(Ending::Expired), "`expired` is not committed"),
            Code::Cancelled => {
                rule(ending == Some(Ending::Cancelled), "`cancelled` is not committed")
            }
            Code::LimitReached => {
                let most = terms.max_wins_per_round.unwrap_or(terms.max_wins);
                rule(part.wins(claim.user) >= most, "`limit_reached` is not committed")
            }
            Code::NotStarted => {
                let is_in_gap = terms.rounds().windows(2).any(|pair| {
                    pair[0].ends_at <= latest(now) && asked.earliest() < pair[1].starts_at
                });
                rule(asked.earliest() < terms.starts_at || is_in_gap, "`not_started` too late")
            }
            Code::AllHeld => {
                let holds_back = |terms: &Terms| {
                    let (rate, at) = (terms.release_per_sec, asked.earliest());
                    let out = match rate {
                        _ if has_steady_pace(terms) => {
                            released(rate, terms.starts_at, &part.stamps, at)
                        }
                        None => in_rounds_by(terms, at.max(terms.starts_at)),
                        Some(_) => 0,
                    };
                    part.shares.len() as u64 >= out / u64::from(terms.parts)
                };
                rule(in_force.iter().any(holds_back), "`all_held` with shares released")
            }
            Code::Missed if is_peek => Err("a peek revealed a draw"),
            Code::Missed => {
                let has_started = latest(now) >= terms.starts_at;
                let lowest = in_force.iter().filter_map(|terms| terms.win_rate).fold(1.0, f64::min);
                rule(lowest < 1.0 && has_started, "`missed` with no draw")?;
                self.missed.insert(by, lowest);
                Ok(())
            }
            _ => Err("no such refusal"),
        }
    }

    fn check_status(&self, asked: &Asked, status: &PartStatus) -> Verdict {
        let part = self.part(asked);
        let split = part.shares.split_at_checked(status.claimed_count as usize);
        let (shown, unseen) = split.ok_or("a status counts shares that are not committed")?;
        let amount: i64 = shown.iter().map(|share| share.amount).sum();
        rule(amount == status.claimed_amount.signed(), "a status has the wrong sum")?;
        let largest = shown.iter().zip(1..).min_by_key(|(share, _)| -share.amount);
        let told = status.largest.as_ref().map(|share| share.position);
        rule(told == largest.map(|(_, position)| position), "a status has the wrong luckiest")?;
        rule(unseen.iter().all(|share| share.committed_at >= asked.horizon()), "a stale status")?;
        match (status.ending, part.ending) {
            (None, ending) => {
                rule(ending.is_none_or(|end| end.1 >= asked.horizon()), "a stale end")
            }
            (told, ending) => rule(
                told == ending.map(|end| end.0) && unseen.is_empty(),
                "a status has an end that is not committed",
            ),
        }
    }
}

/// Whether the part was so at any moment that the answer may speak of.
fn was_frozen(part: &Part, is_frozen: bool, asked: &Asked) -> bool {
    part.is_frozen_at(asked.horizon()) == is_frozen
        || part.freezes.iter().any(|&(to, at)| to == is_frozen && at >= asked.horizon())
}
