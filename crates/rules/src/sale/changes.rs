//! What can be done to an order once it is placed.

use hongbao_types::{
    Code, Document, NewReturn, OrderState, OrderView, Refusal, Reply, Step, UserId, short_digest,
    to_json,
};

use super::{LAPSES_MAX, Sale};
use crate::{
    engine::{OrderChange, cache::Need, machine::MachineContext},
    format::{Moved, Record, Returned},
};

impl Sale {
    pub(super) fn change_order(
        &mut self,
        number: u32,
        change: OrderChange,
        cx: &mut MachineContext,
    ) -> Result<(), Refusal> {
        use OrderState::{Cancelled, Confirmed, Expired, Held};
        let (step, expires_at) = match (change, self.find(number, cx)?) {
            (OrderChange::Cancel { if_state: Some(wanted) }, state) if wanted != state => {
                return Ok(());
            }
            (OrderChange::Cancel { .. }, Held | Confirmed) => (Step::Cancelled, None),
            (OrderChange::Cancel { .. }, Cancelled | Expired) | (_, Confirmed) => return Ok(()),
            (_, state @ (Cancelled | Expired)) => return Err(too_late(state)),
            (OrderChange::Confirm, Held) => (Step::Confirmed, None),
            (OrderChange::Extend { hold_secs }, Held) => {
                cx.controls.check_user(&self.user_and_reference(number).0)?;
                // Counted from the request's arrival, so that deciding it again changes nothing.
                let end = cx.asked_at.plus_secs(hold_secs.unwrap_or(self.terms.hold_secs));
                let end = self.last_deadline(number).map_or(end, |last| end.min(last));
                if end <= self.orders.get(number).expires_at {
                    return Ok(());
                }
                (Step::Extended, Some(end))
            }
        };
        self.check_thawed()?;
        self.write_step(number, step, expires_at, cx);
        Ok(())
    }

    /// Puts part of a confirmed order back on sale, once for each key.
    pub(super) fn take_back(
        &mut self,
        number: u32,
        key: u64,
        request: &NewReturn,
        cx: &mut MachineContext,
    ) -> Result<Document, Refusal> {
        let (state, fingerprint) = (self.find(number, cx)?, short_digest(&to_json(request)));
        if let Some(first) = self.orders.return_with_key(number, key) {
            if first.fingerprint != fingerprint {
                return Err(Code::IdempotencyConflict.into());
            }
            let (state, returned) = (OrderState::Confirmed, first.returned);
            let answer = Document::created(&OrderView { state, returned, ..self.order(number) });
            return Ok(Document { replayed: true, ..answer });
        }
        let limit = |detail: String| Err(Code::LimitReached.because(detail));
        match (state, self.orders.get(number).quantity) {
            (OrderState::Cancelled | OrderState::Expired, _) => return Err(too_late(state)),
            (OrderState::Held, _) => {
                return limit("quantity: the order is not confirmed yet".into());
            }
            (_, kept) if kept < request.quantity => {
                return limit(format!("quantity: only {kept} are left to return"));
            }
            _ => self.check_thawed().and_then(|()| cx.memory.ask(Need::Grow))?,
        }

        let (user, reference) = self.user_and_reference(number);
        let reference = request.reference.clone().or(reference);
        cx.draft.text_bytes += reference.as_ref().map_or(0, |text| text.len());
        let returned = Returned {
            at: cx.now.max(self.state.latest),
            sequence: self.state.events + 1,
            key,
            fingerprint,
            order: Moved(number, user, request.quantity, reference),
        };
        cx.draft.write(self, Record::Returned(Box::new(returned)));
        Ok(Document::created(&self.order(number)))
    }

    /// Cancels these users' held orders, or as many of them as fit in a page.
    pub(super) fn release_holds(&mut self, users: &[UserId], cx: &mut MachineContext) -> Reply {
        let orders = &self.orders;
        let theirs = users.iter().filter_map(|user| orders.of(orders.buyer(user)?, None)).flatten();
        let held = theirs.filter(|&number| orders.get(number).state == OrderState::Held);
        let held: Vec<_> = held.take(LAPSES_MAX + 1).collect();
        let mut holds = 0;
        for (done, &number) in held.iter().enumerate() {
            if done == LAPSES_MAX || cx.draft.is_too_large() {
                return Reply::Released { holds, has_more: true };
            }
            let was_held = self.orders.get(number).state == OrderState::Held;
            let cancel = OrderChange::Cancel { if_state: Some(OrderState::Held) };
            if let Err(refusal) = self.change_order(number, cancel, cx) {
                return refusal.into();
            }
            holds += u32::from(was_held && self.orders.get(number).state == OrderState::Cancelled);
        }
        Reply::Released { holds, has_more: false }
    }

    fn check_thawed(&self) -> Result<(), Refusal> {
        if self.state.is_frozen { Err(Code::Frozen.into()) } else { Ok(()) }
    }
}

fn too_late(state: OrderState) -> Refusal {
    match state {
        OrderState::Cancelled => Code::Cancelled.because("the order was cancelled"),
        _ => Code::Expired.because("the order's hold has lapsed"),
    }
}
