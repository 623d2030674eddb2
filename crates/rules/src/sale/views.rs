//! A sale and its orders, as callers see them.

use hongbao_types::{
    Document, Hold, List, OrderFilter, OrderId, OrderView, Paging, Refusal, SaleState, SaleStatus,
    SaleView, Text, Time, UserId, filtered_cursor, foreign_cursor,
};

use super::Sale;
use crate::engine::machine::MachineContext;

/// Bounds the search of one user's orders for one state. The list goes on from its cursor.
const SCAN_ORDERS_MAX: usize = 100_000;

impl Sale {
    pub(super) fn view(&self, cx: &MachineContext) -> SaleView {
        let view = SaleView::new(self.id, cx.keys.token(self.id), &self.terms, cx.now);
        view.with_orders(
            self.orders.held(),
            self.orders.sold(),
            self.state.is_frozen,
            self.state.ending,
        )
    }

    pub(super) fn status(&self, available: bool, cx: &MachineContext) -> Document {
        let status = SaleStatus {
            state: self.public_state(cx.now),
            available,
            starts_at: self.terms.starts_at,
            now: cx.now,
            token: self.terms.shown(cx.keys.token(self.id), cx.now),
        };
        Document { max_age_secs: status.max_age_secs(), ..Document::ok(&status) }
    }

    pub(super) fn public_state(&self, now: Time) -> SaleState {
        let state =
            self.terms.state_with(self.orders.sold(), self.state.is_frozen, self.state.ending);
        state.unwrap_or(self.terms.state_at(now))
    }

    /// An order as it was when placed. Every repeat of its purchase gets this same answer.
    pub(super) fn hold(&self, number: u32) -> Hold {
        let order = self.orders.get(number);
        Hold {
            id: OrderId { sale: self.id, number },
            quantity: self.orders.ordered(number),
            created_at: order.created_at,
            expires_at: self.first_deadline(number),
        }
    }

    /// An order's user and reference.
    pub(super) fn user_and_reference(&self, number: u32) -> (UserId, Option<Text>) {
        let (user, reference) = self.orders.text(number);
        (user.parse().expect("only valid users are kept"), Text::some(reference))
    }

    pub(super) fn order(&self, number: u32) -> OrderView {
        let ((user, reference), order) = (self.user_and_reference(number), self.orders.get(number));
        let placed = self.hold(number).view(user, reference);
        let returned = placed.quantity - order.quantity;
        OrderView { returned, state: order.state, expires_at: order.expires_at, ..placed }
    }

    /// Oldest first.
    pub(super) fn list(
        &self,
        filter: &OrderFilter,
        Paging { limit, cursor }: Paging<u32>,
    ) -> Result<List<OrderView>, Refusal> {
        let (orders, after) = (&self.orders, cursor.unwrap_or(0));
        let candidates: Box<dyn Iterator<Item = u32>> = match (&filter.user, filter.state) {
            (None, None) => Box::new((after..orders.len()).map(|before| before + 1)),
            (None, Some(state)) => Box::new(orders.in_state(state, after)),
            (Some(user), _) => match orders.buyer(user).map(|buyer| orders.of(buyer, cursor)) {
                None => Box::new(std::iter::empty()),
                Some(Some(numbers)) => Box::new(numbers),
                Some(None) => return Err(foreign_cursor()),
            },
        };
        let (mut items, mut last_seen) = (Vec::new(), after);
        for (scanned, number) in candidates.enumerate() {
            let is_wanted = filter.state.is_none_or(|state| state == orders.get(number).state);
            if scanned == SCAN_ORDERS_MAX || (is_wanted && items.len() == limit) {
                let next = filtered_cursor(last_seen, filter);
                return Ok(List { items, next: Some(next) });
            }
            items.extend(is_wanted.then(|| self.order(number)));
            last_seen = number;
        }
        Ok(List { items, next: None })
    }
}
