//! Every change to a sale, whether it was just decided or is being read back from a page.

use hongbao_types::{Ending, OrderState, Purchase, Step, Text, Time};

use super::{Sale, orders::Buyer};
use crate::{
    engine::{machine::MachineContext, pace::freeze_records},
    format::{Holds, Moved, Placed, Record, Steps},
};

const RULES: &str = "a sale decides only what its rules allow";

impl Sale {
    /// Places an order, and returns its number.
    pub(super) fn write_hold(
        &mut self,
        buyer: Option<Buyer>,
        purchase: &Purchase,
        key: u64,
        cx: &mut MachineContext,
    ) -> u32 {
        let (at, reference) = (cx.now.max(self.state.latest), purchase.reference());
        let placed = Placed(purchase.user, purchase.quantity, key, Text::some(reference));
        let number = self.apply_hold(buyer, &placed, at).expect(RULES);
        match cx.draft.records.last_mut() {
            // An empty record is a time marker (see `engine::pace`), and must stay empty.
            Some(Record::Holds(holds)) if holds.at == at && !holds.orders.is_empty() => {
                holds.orders.push(placed);
            }
            _ => cx.draft.records.push(Record::Holds(Holds {
                at,
                sequence: self.state.events,
                first: number,
                hold_secs: self.terms.hold_secs,
                orders: vec![placed],
            })),
        }
        cx.draft.events += 1;
        cx.draft.text_bytes += reference.len();
        number
    }

    pub(super) fn write_step(
        &mut self,
        number: u32,
        step: Step,
        expires_at: Option<Time>,
        cx: &mut MachineContext,
    ) {
        let at = cx.now.max(self.state.latest);
        self.apply_step(number, step, expires_at, at).expect(RULES);
        let (user, reference) = self.user_and_reference(number);
        cx.draft.events += 1;
        cx.draft.text_bytes += reference.as_ref().map_or(0, |text| text.len());
        let moved = Moved(number, user, self.orders.get(number).quantity, reference);
        match cx.draft.records.last_mut() {
            Some(Record::Steps(run))
                if (run.at, run.step, run.expires_at) == (at, step, expires_at) =>
            {
                run.orders.push(moved);
            }
            _ => {
                let (sequence, orders) = (self.state.events, vec![moved]);
                let run = Steps { at, sequence, step, expires_at, orders };
                cx.draft.records.push(Record::Steps(run));
            }
        }
    }

    pub(super) fn write_freeze(&mut self, is_frozen: bool, cx: &mut MachineContext) {
        let is_paced = self.terms.release_per_sec.is_some() && self.state.ending.is_none();
        let marker = Record::Holds(Holds {
            at: cx.now,
            sequence: self.state.events + 1,
            first: self.orders.len() + 1,
            hold_secs: self.terms.hold_secs,
            orders: Vec::new(),
        });
        for record in freeze_records(is_frozen, is_paced.then_some(marker)) {
            cx.draft.write(self, record);
        }
    }

    pub(super) fn try_apply(&mut self, record: &Record) -> Option<()> {
        let (is_live, is_frozen) = (self.is_live(), self.state.is_frozen);
        let next_event = self.state.events + 1;
        match record {
            Record::Holds(holds) if is_live && holds.sequence == next_event => {
                let expected = (self.orders.len() + 1, self.terms.hold_secs);
                ((holds.first, holds.hold_secs) == expected).then_some(())?;
                if holds.orders.is_empty() {
                    self.state.pace.apply_marker(holds.at);
                }
                for placed in &holds.orders {
                    self.apply_hold(self.orders.buyer(&placed.0), placed, holds.at)?;
                }
            }
            Record::Steps(run) if !is_frozen && run.sequence == next_event => {
                for Moved(number, ..) in &run.orders {
                    self.apply_step(*number, run.step, run.expires_at, run.at)?;
                }
            }
            Record::Returned(returned) if !is_frozen && returned.sequence == next_event => {
                self.orders.take_back(returned)?;
                self.count_event(returned.at);
            }
            Record::SaleAmended { key, amendment } if self.state.ending.is_none() => {
                self.apply_amendment(*key, amendment)?;
            }
            Record::Close(ending @ (Ending::Expired | Ending::Cancelled)) if is_live => {
                self.state.ending = Some(*ending);
            }
            Record::Frozen(frozen) => {
                self.state.is_frozen = *frozen;
                self.state.pace.apply_frozen(*frozen);
            }
            _ => return None,
        }
        Some(())
    }

    fn apply_hold(&mut self, buyer: Option<Buyer>, placed: &Placed, at: Time) -> Option<u32> {
        let Placed(_, quantity, key, _) = *placed;
        let room = self.available().min(self.room_of(buyer));
        let is_repeat = buyer.is_some_and(|buyer| self.orders.with_key(buyer, key).is_some());
        if is_repeat || !(1..=room).contains(&quantity) {
            return None;
        }
        self.count_event(at);
        Some(self.orders.push(buyer, placed, at, self.terms.hold_secs))
    }

    fn apply_step(&mut self, number: u32, step: Step, end: Option<Time>, at: Time) -> Option<()> {
        let order = self.orders.has(number).then(|| *self.orders.get(number))?;
        let is_longer = |end| {
            end > order.expires_at && self.last_deadline(number).is_none_or(|last| end <= last)
        };
        let expires_at = match (order.state, step, end) {
            (OrderState::Held, Step::Extended, Some(end)) if is_longer(end) => end,
            (OrderState::Held, Step::Expired, None) if order.expires_at <= at => order.expires_at,
            (OrderState::Held, Step::Confirmed | Step::Cancelled, None)
            | (OrderState::Confirmed, Step::Cancelled, None) => order.expires_at,
            _ => return None,
        };
        self.count_event(at);
        self.orders.set(number, step.state(), expires_at);
        Some(())
    }

    fn count_event(&mut self, at: Time) {
        self.state.events += 1;
        self.state.latest = at;
    }
}
