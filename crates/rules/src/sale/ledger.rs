//! The ledger's half of a sale: its id and its first page.

use std::sync::Arc;

use hongbao_types::{Document, Kind, NewSale, Refusal, SaleView};

use crate::{
    format::Record,
    ledger::batch::{LedgerBatch, Outcome},
};

impl LedgerBatch<'_> {
    pub(crate) fn open_sale(&mut self, sale: &NewSale) -> Outcome {
        let now = self.policy.now;
        let terms = sale.terms(now)?;
        Refusal::unless(
            u64::from(terms.stock) <= self.policy.shares_max,
            "stock: more orders than this daemon's `cache_mib` setting can hold",
        )?;
        let (set, _) = self.healthy_sets()?;
        let id = self.next_id(set, Kind::Sale);
        let answer = Document::created(&SaleView::new(id, self.policy.keys.token(id), &terms, now));
        self.open_log(id.log(0), &[Record::Sale(Arc::new(terms))]);
        Ok((id, answer))
    }
}
