//! The state machine of an envelope, or of one part of a campaign. [`claim`] decides its claims,
//! and [`amend`] its amendments.

mod amend;
pub(crate) mod bundle;
pub(crate) mod caps;
mod claim;
mod schedule;
pub(crate) mod seating;
pub(crate) mod send;
mod shares;
pub mod split;

use std::sync::Arc;

use ahash::AHashSet;
use hongbao_types::{
    Amendment, Amount, Code, Ending, LogId, PartStatus, Pool, Reply, Share, ShareId, ShareView,
    Terms, Time, UserId,
};

use self::shares::Shares;
use crate::{
    engine::{
        Command,
        machine::{Machine, MachineContext, Verdict},
        pace::{ReleaseClock, freeze_records},
    },
    format::{BadPage, Claims, Finish, LotteryKey, Record, Refund, Row, RowState, Won},
};

/// What the allocator and half-filled vectors add to a small envelope.
const SLACK_BYTES: usize = 320;
/// A payment id and a reference.
const REPAID_BYTES_MAX: usize = 2 * 255;

pub(crate) struct Envelope {
    log: LogId,
    recipients: Option<Box<AHashSet<UserId>>>,
    /// Made by the first claim that needs it, from the secret that signed page 0.
    lottery: Option<Box<LotteryKey>>,
    first_key_id: u32,
    shares: Shares,
    /// Empty except in part 0.
    amendments: Vec<Amendment>,
    state: State,
    committed: State,
}

/// Everything but the shares and the amendments: small enough that rolling back is a copy.
#[derive(Clone)]
struct State {
    terms: Arc<Terms>,
    pool: Pool,
    claimed_count: u32,
    claimed_amount: Amount,
    /// The position and amount of the largest share, the earliest on a tie.
    largest: (u32, Amount),
    latest: Time,
    ending: Option<Ending>,
    is_frozen: bool,
    pace: Option<Box<ReleaseClock>>,
    refunded: Option<Amount>,
    given: Vec<Pool>,
    taken: Vec<Pool>,
}

impl Envelope {
    pub fn new(log: LogId, terms: Arc<Terms>, pool: Pool, first_key_id: u32) -> Self {
        let moves = vec![Pool::default(); if terms.parts > 1 { terms.parts.into() } else { 0 }];
        let recipients = terms.recipients.as_ref().map(|users| users.iter().copied().collect());
        let shares = Shares::new(pool.count);
        let state = State {
            terms,
            pool,
            claimed_count: 0,
            claimed_amount: Amount::ZERO,
            largest: Default::default(),
            latest: Time::default(),
            ending: None,
            is_frozen: false,
            pace: None,
            refunded: None,
            given: moves.clone(),
            taken: moves,
        };
        let (recipients, committed) = (recipients.map(Box::new), state.clone());
        let (lottery, amendments) = (None, Vec::new());
        Self { log, recipients, lottery, first_key_id, shares, amendments, state, committed }
    }

    fn terms(&self) -> &Terms {
        &self.state.terms
    }

    fn claims(&self, at: Time, first: u32, shares: Vec<Won>) -> Record {
        let (external, coupon) = (self.terms().is_external(), self.terms().coupon_template);
        Record::Claims(Claims { at, first, external, coupon, shares, finish: None })
    }

    fn apply_share(&mut self, Won(user, amount, attempt): &Won, at: Time) -> Option<()> {
        if self.terms().rounds.is_some() {
            // The round's first share fixes where its clock starts from.
            self.release_clock_mut(at);
        }
        let state = &mut self.state;
        state.pool.remove(*amount, state.terms.prizes())?;
        state.terms.total.checked_sub(state.claimed_amount)?.checked_sub(*amount)?;
        self.shares.push(user, *amount, at, *attempt);
        state.claimed_count += 1;
        state.claimed_amount = state.claimed_amount + *amount;
        state.latest = at;
        if *amount > state.largest.1 {
            state.largest = (state.claimed_count, *amount);
        }
        if state.pool.count == 0 && state.terms.parts == 1 {
            // The last share takes all that is left.
            (state.pool.amount == Amount::ZERO).then_some(())?;
            state.ending = Some(Ending::Finished);
        }
        Some(())
    }

    fn is_live(&self) -> bool {
        self.state.ending.is_none() && !self.state.is_frozen
    }

    /// A campaign's refund waits until all of its parts have closed.
    fn close(&mut self, ending: Ending, cx: &mut MachineContext) {
        cx.draft.write(self, Record::Close(ending));
        if self.terms().parts == 1 {
            self.refund(self.state.pool.amount, None, cx);
        }
    }

    fn refund(&mut self, amount: Amount, finish: Option<Box<Finish>>, cx: &mut MachineContext) {
        let refund = Refund { finish, ..self.refund_of(amount, cx.now.max(self.state.latest)) };
        cx.draft.text_bytes += refund.top_ups.len() * REPAID_BYTES_MAX;
        cx.draft.write(self, Record::Refund(Box::new(refund)));
    }

    fn owes_refund(&self, state: &State) -> bool {
        let ended_whole = self.terms().parts == 1 && state.ending == Some(Ending::Finished);
        self.log.part() == 0 && state.ending.is_some() && state.refunded.is_none() && !ended_whole
    }

    fn can_adopt(&self, terms: &Terms) -> bool {
        let is_later =
            terms.amendments > self.terms().amendments && terms.parts == self.terms().parts;
        self.log.part() > 0 && self.state.ending.is_none() && is_later
    }

    /// Every command but a claim or a peek.
    fn run_command(&mut self, command: &Command, cx: &mut MachineContext) -> Reply {
        let state = &self.state;
        match *command {
            Command::Status => return Reply::Part(Box::new(self.status())),
            Command::Shares { after, limit } => {
                let positions = (after..self.shares.len()).take(limit);
                return Reply::Shares(positions.map(|before| self.view(before + 1)).collect());
            }
            Command::Share(position) => {
                let exists = (1..=self.shares.len()).contains(&position);
                return Reply::Shares(Vec::from_iter(exists.then(|| self.view(position))));
            }
            Command::SharesOf(user) => {
                let mut shares: Vec<_> = self.shares.of(&user).map(|at| self.view(at)).collect();
                shares.sort_by_key(|share| share.position);
                return Reply::Shares(shares);
            }
            Command::Amendments(paging) => return self.list_amendments(paging).into(),
            Command::Amend(ref amendment) if self.log.part() == 0 => {
                let status = self.amend(amendment, cx).map(|()| Box::new(self.status()));
                return status.map_or_else(Reply::from, Reply::Part);
            }
            Command::Adopt(ref terms) if self.can_adopt(terms) => {
                let at = cx.now.max(state.latest);
                cx.draft.write(self, Record::Adopted { at, terms: terms.clone() });
            }
            Command::Finish { count } if self.is_live() && count == state.terms.count => {
                self.close(Ending::Finished, cx);
            }
            Command::Close(_) if state.is_frozen => return Code::Frozen.into(),
            Command::Close(ending) if self.is_live() => self.close(ending, cx),
            Command::Freeze(frozen) if state.ending.is_none() && frozen != state.is_frozen => {
                let marker = || self.claims(cx.now, state.claimed_count + 1, Vec::new());
                let marker = self.terms().release_per_sec.is_some().then(marker);
                freeze_records(frozen, marker).for_each(|record| cx.draft.write(self, record));
            }
            Command::Give { to, seen }
                if self.is_live() && state.given[usize::from(to)].count == seen =>
            {
                let half = state.pool.count.div_ceil(2);
                if half > 0 {
                    let pool = split::portion(&state.pool, half, self.terms().prizes(), cx.rng);
                    cx.draft.write(self, Record::Give { to, pool });
                }
            }
            Command::Take { from, ref given, .. } if self.is_live() => {
                let unseen = given.since(&state.taken[usize::from(from)]);
                if let Some(pool) = unseen.filter(|pool| pool.count > 0) {
                    cx.draft.write(self, Record::Take { from, pool });
                }
            }
            Command::Refund(amount, ref finish) if self.owes_refund(state) => {
                self.refund(amount, finish.clone(), cx)
            }
            _ => {}
        }
        Reply::Done
    }

    fn share(&self, position: u32) -> Share {
        let (_, share) = self.shares.get(position);
        Share {
            id: ShareId { log: self.log, position },
            amount: share.amount,
            claimed_at: share.at,
            attempt: share.attempt,
            is_coupon: self.terms().coupon_template.is_some(),
        }
    }

    fn view(&self, position: u32) -> ShareView {
        let user = self.shares.get(position).0.parse().expect("only valid users are kept");
        self.share(position).view(user)
    }

    fn status(&self) -> PartStatus {
        let state = self.state.clone();
        PartStatus {
            terms: state.terms,
            pool: state.pool,
            claimed_count: state.claimed_count.into(),
            claimed_amount: state.claimed_amount,
            ending: state.ending,
            is_frozen: state.is_frozen,
            refunded: state.refunded,
            largest: (state.claimed_count > 0).then(|| self.view(state.largest.0)),
            given: state.given,
            taken: state.taken,
        }
    }

    fn try_apply(&mut self, record: &Record) -> Option<()> {
        let (is_live, owes_refund) = (self.is_live(), self.owes_refund(&self.state));
        let state = &mut self.state;
        match record {
            Record::Claims(claims) if is_live && claims.first == state.claimed_count + 1 => {
                if claims.shares.is_empty() {
                    self.release_clock_mut(claims.at).apply_marker(claims.at);
                }
                claims.shares.iter().try_for_each(|won| self.apply_share(won, claims.at))?;
            }
            Record::Close(ending) if is_live => state.ending = Some(*ending),
            Record::Refund(refund) if owes_refund => {
                let total = refund.total()?;
                let expected =
                    Refund { finish: refund.finish.clone(), ..self.refund_of(total, refund.at) };
                (**refund == expected).then_some(())?;
                self.state.refunded = Some(total);
            }
            Record::Amended { at, amendment } if state.ending.is_none() && self.log.part() == 0 => {
                self.apply_amendment(amendment, *at)?;
            }
            Record::Adopted { at, terms } => {
                self.can_adopt(terms).then_some(())?;
                self.adopt(terms.clone(), *at);
            }
            Record::Frozen(frozen) if state.ending.is_none() => {
                state.is_frozen = *frozen;
                state.pace.iter_mut().for_each(|clock| clock.apply_frozen(*frozen));
            }
            // A frozen part gives too, when it passes on a top-up.
            Record::Give { to, pool } if state.ending.is_none() => {
                let given = state.given.get_mut(usize::from(*to))?;
                (state.pool, *given) = (state.pool.without(pool)?, given.tally(pool));
            }
            Record::Take { from, pool } if is_live => {
                let taken = state.taken.get_mut(usize::from(*from))?;
                Pool::whole(&state.terms).without(&state.pool)?.without(pool)?;
                (state.pool, *taken) = (state.pool.with(pool), taken.tally(pool));
            }
            _ => return None,
        }
        Some(())
    }
}

impl Machine for Envelope {
    fn created_at(&self) -> Time {
        self.terms().created_at
    }

    fn decide(&mut self, command: &Command, cx: &mut MachineContext) -> Verdict {
        if let Command::Peek(claim) = command {
            return self.peek(claim, cx);
        }
        // Only part 0 ends a campaign, since it may have an amendment that this part has yet to adopt.
        if self.is_live() && cx.now >= self.terms().expires_at && self.log.part() == 0 {
            self.close(Ending::Expired, cx);
        }
        if let Command::Claim(claim) = command {
            return self.claim(claim, cx);
        }
        if matches!(command, Command::Take { amendments, .. } if *amendments > self.terms().amendments)
        {
            return Verdict::IfLatest(Reply::Done);
        }
        let is_over = self.committed.ending.is_some() && !self.owes_refund(&self.committed);
        match *command {
            // Another daemon may have just given it out.
            Command::Share(position) if position > self.shares.len() && !is_over => {
                Verdict::IfLatest(self.run_command(command, cx))
            }
            _ => Verdict::immediate_if(is_over, self.run_command(command, cx)),
        }
    }

    fn answer_early(
        &self,
        _seat: u8,
        command: &Command,
        now: Time,
        is_fresh: bool,
    ) -> Option<Reply> {
        let Command::Claim(claim) = command else { return None };
        self.answer_claim_early(claim, now, is_fresh)
    }

    fn apply(&mut self, record: &Record) -> Result<(), BadPage> {
        self.try_apply(record).ok_or(BadPage::Rules)
    }

    fn commit(&mut self) {
        self.committed = self.state.clone();
    }

    fn roll_back(&mut self) {
        self.state = self.committed.clone();
        self.shares.truncate(self.state.claimed_count);
        self.amendments.truncate(self.state.terms.amendments as usize);
    }

    fn forget(&mut self) {
        self.shares = Shares::new(1);
    }

    fn row(&self) -> Row {
        let State { ref pool, ending, is_frozen, .. } = self.state;
        let state = RowState::of(ending, is_frozen && ending.is_none());
        let due_at = match state {
            RowState::Open => Some(self.terms().expires_at),
            _ => self.owes_refund(&self.state).then_some(self.terms().created_at),
        };
        let amount = if ending.is_some() { Amount::ZERO } else { pool.amount };
        Row { amount, count: pool.count, state, due_at }
    }

    fn bytes(&self) -> usize {
        let recipients = self.recipients.as_ref().map_or(0, |users| users.len());
        let terms = self.terms();
        let greeting = terms.greeting.as_ref().map_or(0, |text| text.len());
        let metadata = terms.metadata.as_ref().map_or(0, |it| it.bytes() + 128 * it.len() + 512);
        let fixed = size_of::<Self>() + size_of::<Terms>() + SLACK_BYTES;
        let lists = size_of_val(terms.rounds()) + 2 * size_of_val(&*self.amendments);
        fixed
            + greeting
            + metadata
            + lists
            + recipients * 3 * size_of::<UserId>()
            + self.shares.bytes()
    }
}
