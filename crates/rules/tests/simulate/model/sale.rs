//! Every state that one sale has committed, and the rules that each page must keep.

use std::rc::Rc;

use hongbao_rules::format::{Moved, Placed, Record, Returned, Row, Steps};
use hongbao_types::{Ending, Id, OrderState, SaleAmendment, SaleTerms, Step, Time, UserId};

use super::{
    Turns, Verdict,
    books::Books,
    latest, released, rule,
    wishes::{Wish, Wishes},
};
use crate::faults::SKEW_MS_MAX;

pub struct Sale {
    id: Id,
    /// The state after each event. The last is the present.
    pub history: Vec<State>,
    pub wishes: Wishes,
    pub turns: Turns,
    events: u64,
    /// When each freeze and thaw was decided, if the sale is paced.
    stamps: Vec<Time>,
}

#[derive(Clone)]
pub struct State {
    pub terms: Rc<SaleTerms>,
    /// Each amendment with its key.
    pub amendments: Vec<(u64, Rc<SaleAmendment>)>,
    /// The order, key and quantity of each return.
    pub returns: Vec<(u32, u64, u32)>,
    pub committed_at: Time,
    pub orders: Vec<Order>,
    pub ending: Option<Ending>,
    pub is_frozen: bool,
}

#[derive(Clone, Copy)]
pub struct Order {
    pub user: UserId,
    pub key: u64,
    pub quantity: u32,
    /// What has not been returned.
    pub kept: u32,
    pub state: OrderState,
    pub created_at: Time,
    pub expires_at: Time,
}

impl State {
    pub fn order(&self, number: u32) -> Option<&Order> {
        self.orders.get(number.checked_sub(1)? as usize)
    }

    pub fn with_key(&self, user: UserId, key: u64) -> Option<&Order> {
        self.orders.iter().find(|order| (order.user, order.key) == (user, key))
    }

    pub fn quantity(&self, state: OrderState) -> u32 {
        self.orders.iter().filter(|order| order.state == state).map(|order| order.kept).sum()
    }

    /// What is held or sold, to one user or to all.
    pub fn taken(&self, by: Option<UserId>) -> u32 {
        let orders = self.orders.iter().filter(|order| by.is_none_or(|user| user == order.user));
        let live = orders.filter(|it| matches!(it.state, OrderState::Held | OrderState::Confirmed));
        live.map(|order| order.kept).sum()
    }

    pub fn has_new_rate(&self) -> bool {
        self.amendments.iter().any(|(_, it)| it.changes.release_per_sec.is_some())
    }
}

impl Sale {
    pub fn new(id: Id, terms: &SaleTerms) -> Self {
        let (committed_at, orders, amendments, returns) = Default::default();
        let (terms, ending, is_frozen) = (Rc::new(terms.clone()), None, false);
        let history =
            vec![State { terms, amendments, returns, committed_at, orders, ending, is_frozen }];
        let (wishes, turns, events, stamps) = Default::default();
        Self { id, history, wishes, turns, events, stamps }
    }

    pub fn present(&self) -> &State {
        self.history.last().expect("a sale begins with no orders")
    }

    /// By the rate that the sale was made with.
    pub fn released(&self, at: Time) -> u64 {
        let terms = &self.history[0].terms;
        released(terms.release_per_sec, terms.starts_at, &self.stamps, at)
    }

    fn advance(&mut self, now: Time) -> &mut State {
        self.history.push_mut(State { committed_at: now, ..self.present().clone() })
    }

    pub fn committed(
        &mut self,
        records: &[Record],
        row: Row,
        now: Time,
        books: &mut Books,
    ) -> Verdict {
        records.iter().try_for_each(|record| self.apply(record, now, books))?;
        let available = self.present().terms.stock - self.present().taken(None);
        rule(row.count == u64::from(available), "the row disagrees with the pages")
    }

    fn apply(&mut self, record: &Record, now: Time, books: &mut Books) -> Verdict {
        let State { ending, is_frozen, .. } = *self.present();
        match record {
            Record::Sale(_) => {}
            Record::Frozen(is_frozen) => self.advance(now).is_frozen = *is_frozen,
            Record::SaleAmended { key, amendment } if ending.is_none() => {
                self.amend(*key, amendment, now)?
            }
            _ if is_frozen => return Err("a frozen sale was changed"),
            Record::Steps(run) => {
                for &Moved(number, ..) in &run.orders {
                    self.step(number, run, now)?;
                    self.publish(number, None, run.step, books);
                }
            }
            Record::Returned(returned) => {
                self.take_back(returned, now)?;
                self.publish(returned.order.0, Some(returned.order.2), Step::Returned, books);
            }
            _ if ending.is_some() => return Err("a closed sale was changed"),
            Record::Holds(holds) => {
                self.stamps.extend(holds.orders.is_empty().then_some(holds.at));
                for placed in &holds.orders {
                    self.hold(placed, holds.at, now)?;
                    self.publish(self.present().orders.len() as u32, None, Step::Held, books);
                }
            }
            Record::Close(ending) => {
                self.advance(now).ending = Some(*ending);
                match ending {
                    Ending::Cancelled => self.wishes.grant(Wish::Cancel)?,
                    _ => rule(latest(now) >= self.present().terms.expires_at, "expired early")?,
                }
            }
            _ => return Err("not a sale's record"),
        }
        Ok(())
    }

    /// An event is about all that its order still has, unless it is about what was `returned`.
    fn publish(&mut self, number: u32, returned: Option<u32>, step: Step, books: &mut Books) {
        let quantity = returned.unwrap_or(self.present().orders[number as usize - 1].kept);
        self.events += 1;
        books.unpublished.insert((self.id, self.events), (number, quantity, step));
    }

    fn amend(&mut self, key: u64, amendment: &SaleAmendment, now: Time) -> Verdict {
        self.wishes.grant(Wish::Amend { key })?;
        let (state, changes) = (self.advance(now), &amendment.changes);
        rule(state.amendments.iter().all(|it| it.0 != key), "one key made two amendments")?;
        state.amendments.push((key, Rc::new(amendment.clone())));
        let stock = state.terms.stock.checked_add_signed(changes.add_stock.unwrap_or(0));
        let stock = stock.filter(|stock| *stock >= state.taken(None));
        let terms = Rc::make_mut(&mut state.terms);
        terms.stock = stock.ok_or("stock that was held or sold was taken off")?;
        terms.per_user_limit = changes.per_user_limit.unwrap_or(terms.per_user_limit);
        terms.hold_secs = changes.hold_secs.unwrap_or(terms.hold_secs);
        terms.expires_at = changes.expires_at.unwrap_or(terms.expires_at);
        Ok(())
    }

    fn take_back(&mut self, returned: &Returned, now: Time) -> Verdict {
        let &Returned { key, order: Moved(order, _, quantity, _), .. } = returned;
        self.wishes.grant(Wish::Return { order, key, quantity })?;
        let state = self.advance(now);
        rule(
            state.returns.iter().all(|it| (it.0, it.1) != (order, key)),
            "one key made two returns",
        )?;
        state.returns.push((order, key, quantity));
        let order = &mut state.orders[order as usize - 1];
        order.kept = order.kept.checked_sub(quantity).ok_or("more was returned than was bought")?;
        rule(order.state == OrderState::Confirmed, "a return of what was not sold")
    }

    fn hold(&mut self, &Placed(user, quantity, key, _): &Placed, at: Time, now: Time) -> Verdict {
        rule(self.present().with_key(user, key).is_none(), "one key made two orders")?;
        self.wishes.grant(Wish::Order { user, key, quantity })?;
        let (state, expires_at) = (OrderState::Held, at.plus_secs(self.present().terms.hold_secs));
        let order =
            Order { user, key, quantity, kept: quantity, state, created_at: at, expires_at };
        self.advance(now).orders.push(order);

        let (terms, state) = (&self.present().terms, self.present());
        rule(state.taken(None) <= terms.stock, "oversold")?;
        rule(state.taken(Some(user)) <= terms.per_user_limit, "beyond `per_user_limit`")?;
        let is_paced = u64::from(state.taken(None)) <= self.released(at);
        rule(is_paced || state.has_new_rate(), "beyond `release_per_sec`")?;
        // An order is never dated before the last event, which a fast clock may have put beyond a new end.
        let slack_ms = if state.amendments.is_empty() { 0 } else { 2 * SKEW_MS_MAX };
        rule(
            (terms.starts_at..Time(terms.expires_at.0 + slack_ms)).contains(&at),
            "an order out of its time",
        )
    }

    fn step(&mut self, number: u32, run: &Steps, now: Time) -> Verdict {
        let Order { user, state, created_at, expires_at, .. } =
            *self.present().order(number).ok_or("no order")?;
        let is_undone = (state, run.step) == (OrderState::Confirmed, Step::Cancelled);
        rule(state == OrderState::Held || is_undone, "an order was both confirmed and released")?;
        if run.step == Step::Expired {
            rule(expires_at <= latest(now), "a hold lapsed early")?;
        } else if run.step == Step::Cancelled {
            let mut wishes = vec![Wish::step(number, run.step), Wish::cancel_if(number, state)];
            wishes.extend((state == OrderState::Held).then_some(Wish::Release(user)));
            self.wishes.grant_any(&wishes)?;
        } else {
            self.wishes.grant(Wish::step(number, run.step))?;
        }
        let last = self.present().terms.hold_secs_max.map(|secs| created_at.plus_secs(secs));
        rule(last.is_none() || run.expires_at <= last, "a hold beyond `hold_secs_max`")?;
        let order = &mut self.advance(now).orders[number as usize - 1];
        (order.state, order.expires_at) = (run.step.state(), run.expires_at.unwrap_or(expires_at));
        rule(order.expires_at >= expires_at, "a hold was cut short")
    }

    pub fn check_end(&self) -> Verdict {
        rule(self.present().ending.is_some(), "it never closed")?;
        rule(self.present().quantity(OrderState::Held) == 0, "a hold never lapsed")
    }
}
