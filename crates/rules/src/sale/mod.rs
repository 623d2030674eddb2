//! The rules of a sale: what each command is answered, and what it writes.

mod amend;
mod changes;
mod groups;
pub(crate) mod ledger;
mod orders;
mod records;
#[cfg(test)]
mod tests;
mod views;

use std::sync::Arc;

use hongbao_types::{
    Amount, Code, Document, Ending, Id, OrderState, Purchase, Refusal, Reply, SaleState, SaleTerms,
    Step, Time,
};

use self::{
    amend::Amended,
    orders::{Buyer, Orders},
};
use crate::{
    engine::{
        Command, SaleCommand,
        cache::Need,
        machine::{Machine, MachineContext, Verdict},
        pace::ReleaseClock,
    },
    format::{BadPage, Record, Row, RowState},
};

/// Bounds the holds that one command lapses or releases, and with them a page.
const LAPSES_MAX: usize = 8_192;
/// Bounds the memory that users could take by ordering and cancelling again and again.
const ORDERS_BEYOND_STOCK_MAX: u32 = 10_000_000;
/// A hold may be cancelled long before it would lapse, so nobody is told to wait for longer.
const RETRY_SECS_MAX: u32 = 5;

pub struct Sale {
    id: Id,
    first_terms: Arc<SaleTerms>,
    terms: Arc<SaleTerms>,
    amendments: Vec<Amended>,
    orders: Orders,
    state: State,
    committed: State,
}

/// Everything but the orders and the terms: small enough that rolling back is a copy.
#[derive(Clone, Copy, Default)]
struct State {
    events: u64,
    amendments: usize,
    latest: Time,
    ending: Option<Ending>,
    is_frozen: bool,
    pace: ReleaseClock,
}

impl Sale {
    pub fn new(id: Id, terms: Arc<SaleTerms>) -> Self {
        let state =
            State { pace: ReleaseClock::default().since(terms.starts_at, 0), ..State::default() };
        let (first_terms, orders) = (terms.clone(), Orders::new(terms.stock));
        Self { id, first_terms, terms, amendments: Vec::new(), orders, state, committed: state }
    }

    fn available(&self) -> u32 {
        self.terms.stock - self.orders.held() - self.orders.sold()
    }

    fn is_live(&self) -> bool {
        self.state.ending.is_none() && !self.state.is_frozen
    }

    fn purchase(&mut self, purchase: &Purchase, cx: &mut MachineContext) -> Verdict {
        let (buyer, key) = (self.orders.buyer(&purchase.user), purchase.key_digest());
        if let Some(number) = buyer.and_then(|buyer| self.orders.with_key(buyer, key)) {
            let is_committed = self.orders.is_committed(number);
            return Verdict::immediate_if(is_committed, self.repeat(number, purchase));
        }
        if let Some(ending) = self.state.ending {
            return Verdict::immediate_if(self.committed.ending.is_some(), ending.code().into());
        }
        let checked = (self.check_terms(purchase.quantity, cx.now))
            .and_then(|()| self.free_stock(buyer, purchase.quantity, cx))
            .and_then(|()| cx.memory.ask(Need::Grow));
        if let Err(refusal) = checked {
            return Verdict::unless_amended(cx.has_fresh_terms, refusal.into());
        }
        let number = self.write_hold(buyer, purchase, key, cx);
        Verdict::IfRecent(Reply::Hold { hold: self.hold(number), replayed: false })
    }

    fn repeat(&self, number: u32, purchase: &Purchase) -> Reply {
        let first = (self.orders.ordered(number), self.orders.text(number).1);
        if first != (purchase.quantity, purchase.reference()) {
            return Code::IdempotencyConflict.into();
        }
        Reply::Hold { hold: self.hold(number), replayed: true }
    }

    /// The refusals that no lapse can change.
    fn check_terms(&self, quantity: u32, now: Time) -> Result<(), Refusal> {
        if self.state.is_frozen {
            return Err(Code::Frozen.into());
        }
        if now < self.terms.starts_at {
            let wait_secs = now.secs_until(self.terms.starts_at);
            return Err(Refusal::from(Code::NotStarted).retry_after(wait_secs));
        }
        if quantity > self.terms.per_user_limit {
            return Err(Code::LimitReached.because("quantity: more than the `per_user_limit`"));
        }
        if self.orders.len() >= self.terms.stock + ORDERS_BEYOND_STOCK_MAX {
            return Err(Code::LimitReached.because("the sale has all the orders that it can keep"));
        }
        Ok(())
    }

    /// Lapses only as many holds as this order needs, so that orders go on during a mass lapse.
    fn free_stock(
        &mut self,
        buyer: Option<Buyer>,
        quantity: u32,
        cx: &mut MachineContext,
    ) -> Result<(), Refusal> {
        let now = cx.now;
        self.lapse_while(cx, |sale| sale.check_stock(buyer, quantity, now).is_err());
        self.check_stock(buyer, quantity, now).map_err(|refusal| self.unless_lapsing(refusal, cx))
    }

    /// A refusal for lack of stock is not final while more holds are overdue than a page can lapse.
    fn unless_lapsing(&self, refusal: Refusal, cx: &MachineContext) -> Refusal {
        match self.overdue(cx.lapse_time()) {
            Some(_) => Code::Busy.because("holds are lapsing; this attempt had no effect"),
            None => refusal,
        }
    }

    /// How much more this user may order. An amendment may have set the limit below what they have.
    fn room_of(&self, buyer: Option<Buyer>) -> u32 {
        self.terms.per_user_limit.saturating_sub(self.orders.taken(buyer))
    }

    /// The latest time to which an order's hold can be extended.
    fn last_deadline(&self, number: u32) -> Option<Time> {
        Some(self.orders.get(number).created_at.plus_secs(self.terms.hold_secs_max?))
    }

    fn check_stock(&self, buyer: Option<Buyer>, quantity: u32, now: Time) -> Result<(), Refusal> {
        let terms = &self.terms;
        if quantity > self.room_of(buyer) {
            return Err(Code::LimitReached.because("per_user_limit: this user has ordered enough"));
        }
        if quantity > terms.stock - self.orders.sold() {
            return Err(Code::SoldOut.into());
        }
        if quantity > self.available() {
            let (lapses_at, _) = self.orders.next_lapse().expect("the missing stock is held");
            let wait_secs = now.secs_until(lapses_at).clamp(1, RETRY_SECS_MAX);
            return Err(Refusal::from(Code::AllHeld).retry_after(wait_secs));
        }
        let needed = u64::from(terms.stock - self.available() + quantity);
        let released = |rate| self.state.pace.released(rate, now);
        if terms.release_per_sec.is_some_and(|rate| needed > released(rate)) {
            return Err(Code::AllHeld.because("release_per_sec: more come out each second"));
        }
        Ok(())
    }

    /// The first hold whose time has run out. No hold lapses while the sale is frozen.
    fn overdue(&self, now: Time) -> Option<u32> {
        let (lapses_at, number) = self.orders.next_lapse()?;
        (lapses_at <= now && !self.state.is_frozen).then_some(number)
    }

    fn lapse_while(&mut self, cx: &mut MachineContext, is_needed: impl Fn(&Self) -> bool) {
        for _ in 0..LAPSES_MAX {
            let Some(number) = self.overdue(cx.lapse_time()).filter(|_| is_needed(self)) else {
                return;
            };
            self.write_step(number, Step::Expired, None, cx);
            if cx.draft.is_too_large() {
                return;
            }
        }
    }

    /// Returns an order's state. If its hold is overdue, it lapses now, ahead of any others.
    fn find(&mut self, number: u32, cx: &mut MachineContext) -> Result<OrderState, Refusal> {
        if !self.orders.has(number) {
            return Err(Code::NotFound.because("this sale has no such order"));
        }
        let order = self.orders.get(number);
        let is_overdue = order.state == OrderState::Held && order.expires_at <= cx.lapse_time();
        if is_overdue && !self.state.is_frozen {
            self.write_step(number, Step::Expired, None, cx);
        }
        Ok(self.orders.get(number).state)
    }

    fn close(&mut self, ending: Ending, cx: &mut MachineContext) -> Result<(), Refusal> {
        if self.is_live() {
            cx.draft.write(self, Record::Close(ending));
        }
        if self.state.ending.is_some() { Ok(()) } else { Err(Code::Frozen.into()) }
    }

    fn answer(&mut self, command: &SaleCommand, cx: &mut MachineContext) -> Result<Reply, Refusal> {
        let document = match *command {
            SaleCommand::ReleaseHolds(ref users) => return Ok(self.release_holds(users, cx)),
            SaleCommand::Amend(ref request) => self.amend(request, cx)?,
            SaleCommand::Return { order, key, ref request } => {
                self.take_back(order, key, request, cx)?
            }
            SaleCommand::Status => {
                let is_available = self.public_state(cx.now) == SaleState::Open
                    && self.free_stock(None, 1, cx).is_ok();
                self.status(is_available, cx)
            }
            SaleCommand::Show => {
                self.lapse_while(cx, |_| true);
                Document::ok(&self.view(cx))
            }
            SaleCommand::Cancel => {
                self.close(Ending::Cancelled, cx)?;
                return self.answer(&SaleCommand::Show, cx);
            }
            SaleCommand::Orders(ref filter, paging) => {
                self.lapse_while(cx, |_| true);
                Document::ok(&self.list(filter, paging)?)
            }
            SaleCommand::Order(number) => {
                self.find(number, cx)?;
                Document::ok(&self.order(number))
            }
            SaleCommand::ChangeOrder(number, change) => {
                self.change_order(number, change, cx)?;
                Document::ok(&self.order(number))
            }
        };
        Ok(document.into())
    }

    /// Whether another daemon may have just done what would change this command's answer, which its
    /// caller then acts on.
    fn needs_latest(&self, command: &SaleCommand) -> bool {
        match *command {
            SaleCommand::Show
            | SaleCommand::Status
            | SaleCommand::Cancel
            | SaleCommand::Orders(..) => false,
            SaleCommand::Order(number) => !self.orders.has(number),
            _ => true,
        }
    }
}

impl Machine for Sale {
    fn created_at(&self) -> Time {
        self.terms.created_at
    }

    fn decide(&mut self, command: &Command, cx: &mut MachineContext) -> Verdict {
        if self.is_live() && cx.now >= self.terms.expires_at {
            cx.draft.write(self, Record::Close(Ending::Expired));
        }
        Verdict::IfRecent(match *command {
            Command::Purchase(ref purchase) => return self.purchase(purchase, cx),
            Command::Sale(ref command) => {
                let verdict =
                    if self.needs_latest(command) { Verdict::IfLatest } else { Verdict::IfRecent };
                return verdict(self.answer(command, cx).unwrap_or_else(Reply::from));
            }
            Command::Amendments(paging) => self.list_amendments(paging).into(),
            Command::Sweep => {
                self.lapse_while(cx, |_| true);
                Reply::Done
            }
            Command::Freeze(frozen) => {
                if frozen != self.state.is_frozen {
                    self.write_freeze(frozen, cx);
                }
                Reply::Done
            }
            _ => Code::NotFound.because("this id is a sale's, and not an envelope's").into(),
        })
    }

    fn apply(&mut self, record: &Record) -> Result<(), BadPage> {
        self.try_apply(record).ok_or(BadPage::Rules)
    }

    fn commit(&mut self) {
        self.committed = self.state;
        self.orders.commit();
    }

    fn roll_back(&mut self) {
        self.state = self.committed;
        self.orders.roll_back();
        self.roll_back_amendments();
    }

    fn row(&self) -> Row {
        let State { ending, is_frozen, .. } = self.state;
        let state = RowState::of(ending, is_frozen);
        let lapse = self.orders.next_lapse().map(|(at, _)| at);
        let end = ending.is_none().then_some(self.terms.expires_at);
        let due_at = lapse.into_iter().chain(end).min().filter(|_| !is_frozen);
        Row { amount: Amount::ZERO, count: self.available().into(), state, due_at }
    }

    fn bytes(&self) -> usize {
        let metadata = self.terms.metadata.as_ref().map_or(0, |it| it.bytes() + 128 * it.len());
        let terms = metadata + Amended::BYTES * (self.amendments.len() + 1);
        size_of::<Self>() + terms + self.orders.bytes()
    }
}
