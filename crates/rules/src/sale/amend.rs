//! A sale's amendments. No money moves, so its log decides them alone, once for each key.

use std::sync::Arc;

use hongbao_types::{
    Amendment, Code, Document, List, Paging, Refusal, SaleAmendment, SaleTerms, SaleView, Time,
};

use super::Sale;
use crate::{
    engine::{AmendSale, machine::MachineContext},
    format::Record,
};

/// An amendment that is in force, with all that its first answer showed.
pub struct Amended {
    key: u64,
    amendment: SaleAmendment,
    is_frozen: bool,
    held: u32,
    sold: u32,
    /// How many orders had been placed, and the terms for those that followed.
    orders: u32,
    terms: Arc<SaleTerms>,
}

impl Amended {
    pub const BYTES: usize = size_of::<Self>() + size_of::<SaleTerms>() + 64;
}

impl Sale {
    pub(super) fn amend(
        &mut self,
        request: &AmendSale,
        cx: &mut MachineContext,
    ) -> Result<Document, Refusal> {
        let AmendSale { key, ref changes, .. } = *request;
        if let Some(first) = self.amendments.iter().rfind(|it| it.key == key) {
            if first.amendment.changes != *changes {
                return Err(Code::IdempotencyConflict.into());
            }
            return Ok(Document { replayed: true, ..self.answer_of(first, cx) });
        }
        let terms = self.terms.amended(changes, cx.now)?;
        if let Some(ending) = self.state.ending {
            return Err(ending.code().into());
        }
        Refusal::unless(
            terms.stock <= self.terms.stock || u64::from(terms.stock) <= request.stock_max,
            "add_stock: more orders than this daemon's `cache_mib` setting can hold",
        )?;
        let number = self.amendments.len() as u32 + 1;
        if number > Amendment::COUNT_MAX {
            return Err(Code::LimitReached.because("a sale takes 100,000 amendments"));
        }
        let removed = removed(changes.add_stock);
        self.lapse_while(cx, |sale| sale.available() < removed);
        if self.available() < removed {
            let detail = format!("add_stock: only {} are neither held nor sold", self.available());
            return Err(self.unless_lapsing(Code::LimitReached.because(detail), cx));
        }

        let (key_name, changes) = (request.key_name.clone(), changes.clone());
        let amendment = Box::new(SaleAmendment { number, at: cx.now, key_name, changes });
        cx.draft.write(self, Record::SaleAmended { key, amendment });
        Ok(self.answer_of(self.amendments.last().expect("it was just applied"), cx))
    }

    pub(super) fn apply_amendment(&mut self, key: u64, amendment: &SaleAmendment) -> Option<()> {
        let SaleAmendment { number, at, ref changes, .. } = *amendment;
        let terms = Arc::new(self.terms.amended(changes, at).ok()?);
        let is_next = number as usize == self.amendments.len() + 1;
        (is_next && self.available() >= removed(changes.add_stock)).then_some(())?;

        let (is_frozen, held, sold) =
            (self.state.is_frozen, self.orders.held(), self.orders.sold());
        if let Some(rate) = changes.release_per_sec {
            if is_frozen {
                self.state.pace.stop(at);
            }
            self.state.pace.change_rate(self.terms.release_per_sec, rate, (held + sold).into(), at);
        }
        self.terms = terms.clone();
        let (amendment, orders) = (amendment.clone(), self.orders.len());
        self.amendments.push(Amended { key, amendment, is_frozen, held, sold, orders, terms });
        self.state.amendments = self.amendments.len();
        Some(())
    }

    pub(super) fn roll_back_amendments(&mut self) {
        self.amendments.truncate(self.state.amendments);
        self.terms = self.terms_after(self.amendments.len()).clone();
    }

    /// When an order's hold was to end, by the terms that it was placed under.
    pub(super) fn first_deadline(&self, number: u32) -> Time {
        let terms = self.terms_after(self.amendments.partition_point(|it| it.orders < number));
        self.orders.get(number).created_at.plus_secs(terms.hold_secs)
    }

    fn terms_after(&self, amendments: usize) -> &Arc<SaleTerms> {
        self.amendments[..amendments].last().map_or(&self.first_terms, |it| &it.terms)
    }

    fn answer_of(&self, amended: &Amended, cx: &MachineContext) -> Document {
        let Amended { ref terms, is_frozen, held, sold, .. } = *amended;
        let view = SaleView::new(self.id, cx.keys.token(self.id), terms, amended.amendment.at);
        Document::created(&view.with_orders(held, sold, is_frozen, None))
    }

    /// Oldest first. The cursor is the number of the last one seen.
    pub(super) fn list_amendments(&self, Paging { limit, cursor }: Paging<u32>) -> Document {
        let unseen = self.amendments.iter().skip(cursor.unwrap_or(0) as usize);
        let items = unseen.take(limit + 1).map(|it| &it.amendment).collect();
        Document::ok(&List::cut(items, limit, |it: &&SaleAmendment| it.number.to_string()))
    }
}

/// How much stock an amendment takes off sale.
fn removed(add_stock: Option<i32>) -> u32 {
    add_stock.map_or(0, |added| added.min(0).unsigned_abs())
}
