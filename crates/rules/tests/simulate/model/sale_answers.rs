//! Whether a sale's answer was true of a committed state that was recent enough.

use hongbao_rules::engine::{AmendSale, Command, OrderChange, SaleCommand};
use hongbao_types::{
    Code, Ending, Hold, OrderState, OrderView, Purchase, Reply, SaleView, Step, Time,
};

use super::{
    Asked, Verdict, latest, rule,
    sale::{Sale, State},
    wishes::Wish,
};

fn wish(asked: &Asked) -> Option<Wish> {
    Some(match &asked.request.command {
        Command::Purchase(it) => {
            Wish::Order { user: it.user, key: it.key_digest(), quantity: it.quantity }
        }
        Command::Sale(SaleCommand::Cancel) => Wish::Cancel,
        Command::Sale(SaleCommand::ChangeOrder(order, change)) => match change {
            OrderChange::Confirm => Wish::step(*order, Step::Confirmed),
            OrderChange::Extend { .. } => Wish::step(*order, Step::Extended),
            OrderChange::Cancel { if_state: None } => Wish::step(*order, Step::Cancelled),
            OrderChange::Cancel { if_state: Some(state) } => Wish::cancel_if(*order, *state),
        },
        Command::Sale(SaleCommand::Amend(it)) => Wish::Amend { key: it.key },
        Command::Sale(SaleCommand::Return { order, key, request }) => {
            Wish::Return { order: *order, key: *key, quantity: request.quantity }
        }
        _ => return None,
    })
}

impl State {
    /// Whether an amendment could leave the sale in this state, and get this refusal or none.
    fn answers_amendment(&self, request: &AmendSale, code: Option<Code>, now: Time) -> bool {
        let changes = &request.changes;
        if let Some((_, first)) = self.amendments.iter().find(|(key, _)| *key == request.key) {
            return code == (first.changes != *changes).then_some(Code::IdempotencyConflict);
        }
        let available = i64::from(self.terms.stock - self.taken(None));
        match code {
            Some(Code::InvalidRequest) => {
                changes.expires_at.is_some_and(|end| end <= latest(now).max(self.terms.starts_at))
            }
            Some(Code::LimitReached) => available + i64::from(changes.add_stock.unwrap_or(0)) < 0,
            _ => code.is_some() && code == self.ending.map(Ending::code),
        }
    }

    /// The same for a return.
    fn answers_return(&self, number: u32, key: u64, quantity: u32, code: Option<Code>) -> bool {
        if let Some(first) = self.returns.iter().find(|it| (it.0, it.1) == (number, key)) {
            return code == (first.2 != quantity).then_some(Code::IdempotencyConflict);
        }
        self.order(number).is_some_and(|order| match order.state {
            OrderState::Confirmed if order.kept >= quantity => false,
            OrderState::Confirmed | OrderState::Held => code == Some(Code::LimitReached),
            OrderState::Cancelled => code == Some(Code::Cancelled),
            OrderState::Expired => code == Some(Code::Expired),
        })
    }
}

impl Sale {
    pub fn asked(&mut self, asked: &Asked) {
        wish(asked).into_iter().for_each(|wish| self.wishes.make(wish));
        if let Command::Sale(SaleCommand::ReleaseHolds(users)) = &asked.request.command {
            users.iter().for_each(|user| self.wishes.make(Wish::Release(*user)));
        }
    }

    /// Whether it was so at any moment that the answer may speak of.
    fn was(&self, asked: &Asked, holds: impl Fn(&State) -> bool) -> bool {
        // A caller acts for good on the answer to a change, so that may overlook nothing.
        let is_exact = matches!(
            asked.request.command,
            Command::Sale(
                SaleCommand::ChangeOrder(..)
                    | SaleCommand::Return { .. }
                    | SaleCommand::Amend(_)
                    | SaleCommand::ReleaseHolds(_)
            )
        );
        let horizon = if is_exact { asked.at } else { asked.horizon() };
        let older = self.history.partition_point(|state| state.committed_at < horizon);
        self.history[older - 1..].iter().any(holds)
    }

    pub fn answered(&mut self, asked: &Asked, reply: &Reply, now: Time) -> Verdict {
        let command = &asked.request.command;
        let code = if let Reply::Refused(refusal) = reply { Some(refusal.code) } else { None };
        // A change can take effect and then hear what has since become of its order.
        if let (Some(wish), Some(code)) = (wish(asked), code)
            && (code == Code::Busy || code != Code::Unknown && !matches!(wish, Wish::Step { .. }))
        {
            self.wishes.refuse(wish)?;
        }
        match (command, reply) {
            _ if matches!(code, Some(Code::Busy | Code::Unknown)) => Ok(()),
            _ if code == Some(Code::Frozen) => {
                rule(self.was(asked, |state| state.is_frozen), "`frozen`, and it was not")
            }
            (Command::Purchase(purchase), Reply::Hold { hold, replayed }) => {
                self.check_hold(asked, purchase, hold, *replayed)
            }
            (Command::Purchase(purchase), Reply::Refused(no)) => {
                let is_true =
                    self.was(asked, |state| self.refuses(state, asked, purchase, no.code));
                rule(is_true, "an order was refused for a reason that did not hold")
            }
            (
                Command::Sale(SaleCommand::ChangeOrder(number, _) | SaleCommand::Order(number)),
                _,
            ) => self.check_order(asked, *number, reply),
            (Command::Sale(SaleCommand::Amend(request)), _) => {
                let is_true = self.was(asked, |state| state.answers_amendment(request, code, now));
                rule(is_true, "not what became of a sale's amendment")
            }
            (Command::Sale(SaleCommand::Return { order, key, request }), _) => {
                let answer =
                    |state: &State| state.answers_return(*order, *key, request.quantity, code);
                rule(self.was(asked, answer), "not what became of a return")
            }
            (Command::Sale(SaleCommand::ReleaseHolds(users)), Reply::Released { .. }) => {
                let is_free = |state: &State| {
                    !state
                        .orders
                        .iter()
                        .any(|it| it.state == OrderState::Held && users.contains(&it.user))
                };
                rule(self.was(asked, is_free), "a hold outlived its release")
            }
            (Command::Sale(command), Reply::Document(document)) => {
                let view: SaleView = serde_json::from_slice(&document.body).expect("a sale");
                let is_shown = |state: &State| {
                    let counts =
                        [OrderState::Held, OrderState::Confirmed].map(|s| state.quantity(s));
                    counts == [view.held, view.sold]
                        && view.available + view.held + view.sold == state.terms.stock
                        && (*command != SaleCommand::Cancel || state.ending.is_some())
                };
                rule(self.was(asked, is_shown), "a sale was shown as it never was")
            }
            (_, reply) => rule(*reply == Reply::Done, "no such answer"),
        }
    }

    fn check_hold(&mut self, asked: &Asked, it: &Purchase, hold: &Hold, old: bool) -> Verdict {
        let order = self.present().order(hold.id.number).ok_or("an order that is not committed")?;
        let stored = (order.user, order.key, [order.quantity; 2], order.created_at);
        let told = (it.user, it.key_digest(), [it.quantity, hold.quantity], hold.created_at);
        rule(told == stored, "an order other than the one stored")?;
        if old { Ok(()) } else { self.turns.serve(asked, hold.id.number) }
    }

    fn refuses(&self, state: &State, asked: &Asked, it: &Purchase, code: Code) -> bool {
        if let Some(first) = state.with_key(it.user, it.key_digest()) {
            return code == Code::IdempotencyConflict && first.quantity != it.quantity;
        }
        let (terms, needed) = (&state.terms, state.taken(None) + it.quantity);
        let is_sold_out = state.quantity(OrderState::Confirmed) + it.quantity > terms.stock;
        let is_held_back = needed > terms.stock
            || state.has_new_rate()
            || u64::from(needed) > self.released(asked.earliest());
        // Stock that a hold keeps beyond its time is undersold.
        let mut holds = state.orders.iter().filter(|order| order.state == OrderState::Held);
        let is_current = holds.all(|hold| hold.expires_at > asked.earliest());
        match code {
            Code::Expired => state.ending == Some(Ending::Expired),
            Code::Cancelled => state.ending == Some(Ending::Cancelled),
            Code::NotStarted => asked.earliest() < terms.starts_at,
            Code::LimitReached => state.taken(Some(it.user)) + it.quantity > terms.per_user_limit,
            Code::SoldOut => is_sold_out,
            Code::AllHeld => !is_sold_out && is_held_back && is_current,
            _ => false,
        }
    }

    fn check_order(&self, asked: &Asked, number: u32, reply: &Reply) -> Verdict {
        let present = self.present().order(number).map(|order| order.state);
        let view: OrderView = match reply {
            Reply::Document(document) => serde_json::from_slice(&document.body).expect("an order"),
            Reply::Refused(no) if no.code == Code::NotFound => {
                let mut before = self.history.iter().filter(|state| state.committed_at < asked.at);
                let is_new = before.all(|state| state.order(number).is_none());
                return rule(is_new, "`not_found`, and the order was there");
            }
            Reply::Refused(no) => {
                let is_final = matches!(
                    (no.code, present),
                    (Code::Expired, Some(OrderState::Expired))
                        | (Code::Cancelled, Some(OrderState::Cancelled))
                );
                return rule(is_final, "an order's end is not committed");
            }
            _ => return Err("no such answer"),
        };
        let is_done = match asked.request.command {
            Command::Sale(SaleCommand::ChangeOrder(_, OrderChange::Confirm)) => {
                view.state == OrderState::Confirmed
            }
            Command::Sale(SaleCommand::ChangeOrder(_, OrderChange::Cancel { if_state })) => {
                let has_ended = matches!(view.state, OrderState::Cancelled | OrderState::Expired);
                has_ended || if_state.is_some_and(|wanted| wanted != view.state)
            }
            _ => true,
        };
        let is_shown = |state: &State| {
            let stored = state
                .order(number)
                .map(|order| (order.state, order.expires_at, order.quantity - order.kept));
            stored == Some((view.state, view.expires_at, view.returned))
        };
        rule(is_done && self.was(asked, is_shown), "an order was shown as it never was")
    }
}
