//! What a claim or a peek is answered.

use hongbao_types::{Claim, Code, Refusal, Reply, Time};

use super::{Envelope, split};
use crate::{
    engine::{
        cache::Need,
        machine::{MachineContext, Verdict},
    },
    format::{Finish, Record, Won},
};

/// When a claim or a peek is decided, and how.
#[derive(Clone, Copy)]
struct Asking {
    now: Time,
    has_fresh_terms: bool,
    /// A peek ignores `win_rate`, or a user could peek and claim only the attempts that win.
    may_miss: bool,
}

impl Envelope {
    pub(super) fn claim(&mut self, claim: &Claim, cx: &mut MachineContext) -> Verdict {
        if self.terms().win_rate.is_some() && self.lottery.is_none() {
            match cx.keys.lottery_key(self.log.id(), self.first_key_id) {
                Ok(key) => self.lottery = Some(Box::new(key)),
                Err(cause) => {
                    return Verdict::Immediate(Code::Frozen.because(cause.to_string()).into());
                }
            }
        }
        let asking = Asking { now: cx.now, has_fresh_terms: cx.has_fresh_terms, may_miss: true };
        self.repeat_or_refusal(claim, asking).unwrap_or_else(|| self.grant(claim, cx))
    }

    pub(super) fn peek(&self, claim: &Claim, cx: &MachineContext) -> Verdict {
        let asking = Asking { now: cx.now, has_fresh_terms: cx.has_fresh_terms, may_miss: false };
        self.repeat_or_refusal(claim, asking).unwrap_or(Verdict::IfRecent(Reply::Available))
    }

    /// Repeats, misses and claims after the end skip the queue, which may be a whole bundle's. For
    /// other claims, this search brings the user's part of the index into the CPU's cache.
    pub(super) fn answer_claim_early(
        &self,
        claim: &Claim,
        now: Time,
        has_fresh_terms: bool,
    ) -> Option<Reply> {
        let verdict =
            self.repeat_or_refusal(claim, Asking { now, has_fresh_terms, may_miss: true })?;
        let Verdict::Immediate(reply) = verdict else { return None };
        // This claim may repeat one in the queue that will win, so other refusals must wait for it.
        let is_over = self.committed.ending.is_some();
        let must_wait = matches!(&reply, Reply::Refused(it) if it.code != Code::Missed && !is_over);
        (!must_wait).then_some(reply)
    }

    /// `None` if the claim wins a new share.
    fn repeat_or_refusal(&self, claim: &Claim, asking: Asking) -> Option<Verdict> {
        let (terms, now) = (self.terms(), asking.now);
        // The time that a new share would get, which decides its round.
        let at = now.max(self.state.latest);
        let round_starts_at = self.round(at).map(|round| round.starts_at);
        let (mut wins, mut round_wins) = (0, 0);
        for position in self.shares.of(&claim.user) {
            let share = *self.shares.get(position).1;
            if share.attempt == claim.attempt {
                let repeat = Reply::Share { share: self.share(position), replayed: true };
                let is_committed = position <= self.committed.claimed_count;
                return Some(Verdict::immediate_if(is_committed, repeat));
            }
            wins += 1;
            round_wins += u32::from(round_starts_at <= Some(share.at));
        }
        if let Err(refusal) = self.check_terms(claim) {
            return Some(Verdict::Immediate(refusal.into()));
        }
        let in_round = self.check_round(at);
        if asking.may_miss && in_round.is_ok() && self.misses(claim, now) {
            return Some(self.miss(asking));
        }
        let recent = |refusal: Refusal| Some(Verdict::IfRecent(refusal.into()));
        let amendable =
            |refusal: Refusal| Verdict::unless_amended(asking.has_fresh_terms, refusal.into());
        if wins >= terms.max_wins {
            return recent(Code::LimitReached.because("max_wins: this user has won enough"));
        }
        if let Some(ending) = self.state.ending {
            let is_committed = self.committed.ending.is_some();
            return Some(Verdict::immediate_if(is_committed, ending.code().into()));
        }
        if self.state.is_frozen {
            return recent(Code::Frozen.into());
        }
        if now < terms.starts_at {
            return recent(
                Refusal::from(Code::NotStarted).retry_after(now.secs_until(terms.starts_at)),
            );
        }
        if now >= terms.expires_at {
            let is_lead = self.log.part() == 0;
            return Some(if is_lead {
                amendable(Code::Expired.into())
            } else {
                Verdict::NeedsOtherParts
            });
        }
        if terms.max_wins_per_round.is_some_and(|most| round_wins >= most) {
            let detail = "max_wins_per_round: this user has won enough in this round";
            return recent(Code::LimitReached.because(detail));
        }
        if in_round.is_ok() && self.state.pool.count == 0 {
            return Some(Verdict::NeedsOtherParts);
        }
        in_round.and_then(|()| self.check_release(at)).err().map(amendable)
    }

    /// A miss rests on `win_rate` alone, so it waits only if that may be changing.
    fn miss(&self, asking: Asking) -> Verdict {
        let is_committed = self.terms().amendments == self.committed.terms.amendments;
        match self.committed.ending.is_some() || (asking.has_fresh_terms && is_committed) {
            true => Verdict::Immediate(Code::Missed.into()),
            false => Verdict::IfLatest(Code::Missed.into()),
        }
    }

    /// The refusals that no state can change.
    fn check_terms(&self, claim: &Claim) -> Result<(), Refusal> {
        let in_range = (1..=self.terms().attempts).contains(&claim.attempt);
        Refusal::unless(in_range, "attempt: must be from 1 to the envelope's `attempts`")?;
        if self.recipients.as_ref().is_some_and(|users| !users.contains(&claim.user)) {
            return Err(Code::NotInvited.because("user: not one of the recipients"));
        }
        if (self.terms().group.as_ref()).is_some_and(|g| g.as_bytes() != claim.credentials.group())
        {
            return Err(Code::NotInvited.because("group: not the envelope's"));
        }
        if !self.terms().opens_with(claim.credentials.passphrase()) {
            return Err(Code::WrongPassphrase.into());
        }
        Ok(())
    }

    /// Before the start, nobody learns whether an attempt will miss.
    fn misses(&self, claim: &Claim, now: Time) -> bool {
        let (Some(lottery), Some(rate)) = (&self.lottery, self.terms().win_rate) else {
            return false;
        };
        now >= self.terms().starts_at && !lottery.wins(&claim.user, claim.attempt, rate)
    }

    fn grant(&mut self, claim: &Claim, cx: &mut MachineContext) -> Verdict {
        if let Err(refusal) = cx.memory.ask(Need::Grow) {
            return Verdict::Immediate(refusal.into());
        }
        let at = cx.now.max(self.state.latest);
        let won =
            Won(claim.user, split::draw(&self.state.pool, self.terms(), cx.rng), claim.attempt);
        self.apply_share(&won, at).expect("a drawn share is within its pool");
        let position = self.state.claimed_count;
        match cx.draft.records.last_mut() {
            // An empty record is a time marker (see `engine::pace`), and must stay empty.
            Some(Record::Claims(claims)) if claims.at == at && !claims.shares.is_empty() => {
                claims.shares.push(won);
            }
            _ => cx.draft.records.push(self.claims(at, position, vec![won])),
        }
        cx.draft.events += 1;
        if let (Some(_), Some(Record::Claims(claims))) =
            (self.state.ending, cx.draft.records.last_mut())
        {
            claims.finish = Finish::of(&[self.status()]);
        }
        Verdict::IfRecent(Reply::Share { share: self.share(position), replayed: false })
    }
}
