//! Ties each effect to a request that was never told that it had none.

use std::collections::{BTreeMap, BTreeSet};

use hongbao_types::{OrderState, Step, UserId};

use super::{Verdict, rule};

/// An effect that a caller can ask for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wish {
    Share { user: UserId, attempt: u32 },
    Order { user: UserId, key: u64, quantity: u32 },
    Step { order: u32, step: u8 },
    CancelIf { order: u32, state: u8 },
    Release(UserId),
    Return { order: u32, key: u64, quantity: u32 },
    Amend { key: u64 },
    Cancel,
}

#[derive(Default)]
pub struct Wishes {
    open: BTreeMap<Wish, u32>,
    granted: BTreeSet<Wish>,
}

impl Wish {
    pub fn step(order: u32, step: Step) -> Self {
        Self::Step { order, step: step as u8 }
    }

    pub fn cancel_if(order: u32, state: OrderState) -> Self {
        Self::CancelIf { order, state: state as u8 }
    }
}

impl Wishes {
    pub fn make(&mut self, wish: Wish) {
        *self.open.entry(wish).or_default() += 1;
    }

    pub fn grant(&mut self, wish: Wish) -> Verdict {
        self.granted.insert(wish);
        rule(self.open.get(&wish) > Some(&0), "a refused request took effect")
    }

    /// For an effect that any of these would have had.
    pub fn grant_any(&mut self, wishes: &[Wish]) -> Verdict {
        let open: Vec<_> = wishes.iter().filter(|wish| self.open.get(wish) > Some(&0)).collect();
        match open[..] {
            [only] => self.grant(*only),
            _ => rule(!open.is_empty(), "an effect that nobody asked for"),
        }
    }

    pub fn refuse(&mut self, wish: Wish) -> Verdict {
        let open = self.open.entry(wish).or_default();
        *open -= 1;
        rule(*open > 0 || !self.granted.contains(&wish), "a request took effect, and was refused")
    }
}
