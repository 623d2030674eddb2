//! The orders of one sale: by number, user, key, state and deadline, with an undo log.

use std::iter;

use ahash::AHashMap;
use hongbao_types::{OrderState, Time};

use super::groups::Groups;
use crate::{
    engine::table::{Index, Table},
    format::{Moved, Placed, Returned},
};

/// Returned stock is ordered again, so even a small sale may have many orders.
const EXPECTED_ORDERS_MIN: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct CachedOrder {
    pub key: u64,
    pub created_at: Time,
    pub expires_at: Time,
    /// What was ordered, less what has been returned.
    pub quantity: u32,
    pub state: OrderState,
    /// The row's text is the user and then the reference.
    user_len: u8,
    /// The user's first order, which has `last` and `taken` for all of that user's orders.
    first: u32,
    /// The user's next order, or zero.
    next: u32,
    /// In a first order: the user's last order.
    last: u32,
    /// In a first order: the quantity that the user holds or has bought.
    taken: u32,
}

/// A user who has ordered before, named by the first order.
#[derive(Clone, Copy)]
pub struct Buyer(u32);

#[derive(Clone, Copy)]
pub struct CachedReturn {
    pub fingerprint: u64,
    /// All that the order had returned after this.
    pub returned: u32,
}

enum Undo {
    /// An order was added. `last` was the user's last order before it, or zero.
    Push { last: u32 },
    /// The state and the deadline that this order had before.
    Set { number: u32, state: OrderState, expires_at: Time },
    /// This order had a return.
    Return { number: u32, key: u64, quantity: u32 },
}

pub struct Orders {
    table: Table<CachedOrder>,
    /// Each user's first order. Most users have no other, and cost one look-up.
    by_user: Index,
    /// Every later order, by buyer and key.
    by_key: Index,
    by_state: Groups<OrderState>,
    /// Held orders, by when they lapse.
    by_deadline: Groups<Time>,
    /// All that each order has returned, and each return by its order and key. Few orders have any.
    returned: AHashMap<u32, u32>,
    returns: AHashMap<(u32, u64), CachedReturn>,
    held: u32,
    sold: u32,
    undo: Vec<Undo>,
    committed_len: u32,
}

impl Orders {
    pub fn new(stock: u32) -> Self {
        let expected = u64::from(stock).max(EXPECTED_ORDERS_MIN);
        Self {
            table: Table::new(),
            by_user: Index::new(expected),
            by_key: Index::new(expected),
            by_state: Groups::new(),
            by_deadline: Groups::new(),
            returned: AHashMap::new(),
            returns: AHashMap::new(),
            held: 0,
            sold: 0,
            undo: Vec::new(),
            committed_len: 0,
        }
    }

    pub fn len(&self) -> u32 {
        self.table.len()
    }

    pub fn has(&self, number: u32) -> bool {
        (1..=self.len()).contains(&number)
    }

    pub fn is_committed(&self, number: u32) -> bool {
        number <= self.committed_len
    }

    pub fn held(&self) -> u32 {
        self.held
    }

    pub fn sold(&self) -> u32 {
        self.sold
    }

    pub fn get(&self, number: u32) -> &CachedOrder {
        &self.table[number]
    }

    /// The quantity that an order was placed with.
    pub fn ordered(&self, number: u32) -> u32 {
        self.table[number].quantity + self.returned.get(&number).unwrap_or(&0)
    }

    pub fn return_with_key(&self, number: u32, key: u64) -> Option<CachedReturn> {
        self.returns.get(&(number, key)).copied()
    }

    /// An order's user and its reference, which may be empty.
    pub fn text(&self, number: u32) -> (&str, &str) {
        let (text, order) = self.table.get(number);
        text.split_at(order.user_len.into())
    }

    pub fn buyer(&self, user: &str) -> Option<Buyer> {
        self.by_user.candidates(user).find(|&number| self.text(number).0 == user).map(Buyer)
    }

    pub fn taken(&self, buyer: Option<Buyer>) -> u32 {
        buyer.map_or(0, |Buyer(first)| self.table[first].taken)
    }

    pub fn with_key(&self, Buyer(first): Buyer, key: u64) -> Option<u32> {
        let mut candidates = iter::once(first).chain(self.by_key.candidates((first, key)));
        candidates
            .find(|&number| (self.table[number].first, self.table[number].key) == (first, key))
    }

    /// A buyer's orders, from the start or after one of them. `None` if `after` is not one of them.
    pub fn of(&self, Buyer(first): Buyer, after: Option<u32>) -> Option<impl Iterator<Item = u32>> {
        let next = |number: &u32| Some(self.table[*number].next).filter(|next| *next != 0);
        let start = match after {
            None => Some(first),
            Some(after) if self.has(after) && self.table[after].first == first => next(&after),
            Some(_) => return None,
        };
        Some(iter::successors(start, next))
    }

    pub fn in_state(&self, state: OrderState, after: u32) -> impl Iterator<Item = u32> {
        self.by_state.after(state, after)
    }

    /// The hold that lapses first, and when.
    pub fn next_lapse(&self) -> Option<(Time, u32)> {
        self.by_deadline.first()
    }

    /// Adds an order that is held for `secs`. `buyer` is what [`Self::buyer`] gives for its user.
    pub fn push(&mut self, buyer: Option<Buyer>, placed: &Placed, at: Time, secs: u32) -> u32 {
        let Placed(ref user, quantity, key, ref reference) = *placed;
        let number = self.len() + 1;
        let first = buyer.map_or(number, |Buyer(first)| first);
        let order = CachedOrder {
            key,
            created_at: at,
            expires_at: at.plus_secs(secs),
            quantity,
            state: OrderState::Held,
            user_len: user.len() as u8,
            first,
            next: 0,
            last: 0,
            taken: 0,
        };
        self.table.push(&[user, reference.as_deref().unwrap_or_default()], order);
        let last = std::mem::replace(&mut self.table[first].last, number);
        if first == number {
            self.by_user.insert(&**user, number);
        } else {
            self.by_key.insert((first, key), number);
            self.table[last].next = number;
        }
        self.add_to_totals(number);
        self.undo.push(Undo::Push { last });
        number
    }

    pub fn set(&mut self, number: u32, state: OrderState, expires_at: Time) {
        let before = self.table[number];
        self.undo.push(Undo::Set { number, state: before.state, expires_at: before.expires_at });
        self.change(number, state, expires_at);
    }

    /// `None` unless the order is confirmed, has that much left, and has not had this return.
    pub fn take_back(&mut self, returned: &Returned) -> Option<()> {
        let Returned { key, fingerprint, order: Moved(number, _, quantity, _), .. } = *returned;
        let order = self.has(number).then(|| self.table[number])?;
        let is_new = quantity > 0 && self.return_with_key(number, key).is_none();
        let kept = order.quantity.checked_sub(quantity);
        self.keep(number, kept.filter(|_| is_new && order.state == OrderState::Confirmed)?);
        let returned = self.returned[&number];
        self.returns.insert((number, key), CachedReturn { fingerprint, returned });
        self.undo.push(Undo::Return { number, key, quantity: order.quantity });
        Some(())
    }

    pub fn commit(&mut self) {
        self.undo = Vec::new();
        self.committed_len = self.len();
    }

    pub fn roll_back(&mut self) {
        while let Some(undo) = self.undo.pop() {
            match undo {
                Undo::Push { last } => self.pop(last),
                Undo::Set { number, state, expires_at } => self.change(number, state, expires_at),
                Undo::Return { number, key, quantity } => {
                    self.returns.remove(&(number, key));
                    self.keep(number, quantity);
                }
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
            + self.by_state.bytes()
            + self.by_deadline.bytes()
            + 80 * self.returns.len()
    }

    fn pop(&mut self, last: u32) {
        let number = self.len();
        self.remove_from_totals(number);
        let (text, &CachedOrder { first, key, user_len, .. }) = self.table.get(number);
        if first == number {
            self.by_user.remove(&text[..user_len.into()], number);
        } else {
            self.by_key.remove((first, key), number);
            self.table[last].next = 0;
            self.table[first].last = last;
        }
        self.table.pop();
    }

    fn change(&mut self, number: u32, state: OrderState, expires_at: Time) {
        self.remove_from_totals(number);
        let order = &mut self.table[number];
        (order.state, order.expires_at) = (state, expires_at);
        self.add_to_totals(number);
    }

    /// Sets how much of an order its buyer keeps. The rest counts as returned.
    fn keep(&mut self, number: u32, quantity: u32) {
        self.remove_from_totals(number);
        self.returned.insert(number, self.ordered(number) - quantity);
        self.table[number].quantity = quantity;
        self.add_to_totals(number);
    }

    /// Enters an order in every total and group that its state belongs to.
    fn add_to_totals(&mut self, number: u32) {
        let CachedOrder { state, expires_at, quantity, first, .. } = self.table[number];
        self.by_state.insert(state, number);
        match state {
            OrderState::Held => {
                self.by_deadline.insert(expires_at, number);
                self.held += quantity;
            }
            OrderState::Confirmed => self.sold += quantity,
            OrderState::Cancelled | OrderState::Expired => return,
        }
        self.table[first].taken += quantity;
    }

    /// The inverse of [`Self::add_to_totals`].
    fn remove_from_totals(&mut self, number: u32) {
        let CachedOrder { state, expires_at, quantity, first, .. } = self.table[number];
        self.by_state.remove(state, number);
        match state {
            OrderState::Held => {
                self.by_deadline.remove(expires_at, number);
                self.held -= quantity;
            }
            OrderState::Confirmed => self.sold -= quantity,
            OrderState::Cancelled | OrderState::Expired => return,
        }
        self.table[first].taken -= quantity;
    }
}
