//! The ledger's half of a send: the debit, the id, and the pages that open the envelope.

use std::sync::Arc;

use hongbao_types::{
    Code, Document, EntryKind, EnvelopeView, Id, Kind, LogId, NewEnvelope, Pool, Problem, Refusal,
    SetId, Terms, to_json,
};

use super::{seating, split};
use crate::{
    format::{Entry, Mac, NewLog, Record},
    ledger::{
        Action,
        batch::{Decided, LedgerBatch, Outcome},
    },
};

/// A coupon's number must fit 32 bits, even if one part gives out every share.
const COUPONS_MAX: u64 = 4_000_000_000;

/// The entry that pays for an envelope.
pub fn funding(id: Id, terms: &Terms) -> Entry {
    Entry {
        external: terms.is_external(),
        reference: terms.reference.clone(),
        payment_id: terms.payment_id.clone(),
        ..Entry::new(EntryKind::Send, id, terms.sender, -terms.total.signed(), terms.created_at)
    }
}

impl LedgerBatch<'_> {
    pub(crate) fn send(&mut self, send: &NewEnvelope, is_dry_run: bool) -> Outcome {
        let now = self.policy.now;
        let terms = send.terms(now)?;
        self.check_count(&terms, "count")?;
        self.check_template(&terms)?;
        if !terms.is_external() {
            self.check_funds(&terms.sender, terms.total)?;
        }
        // The id is taken only once nothing can refuse the send.
        let debit = funding(Id::new(now, 0, Kind::Envelope, 0), &terms);
        self.check_caps(&debit, terms.total.units())?;
        if is_dry_run {
            return Err(Document::ok(&Terms { lock: None, ..terms }));
        }

        let (set, span) = self.healthy_sets()?;
        let terms = Arc::new(terms);
        let id = match self.should_bundle && seating::is_small(send) {
            true => self.seat(set, &terms),
            false => self.open_envelope(set, span, &terms),
        };
        self.fund(Entry { source: id, ..debit }, Some(self.postings.counters.batch));
        self.record_sponsor(id, &terms);
        let view = EnvelopeView::new(id, self.policy.keys.token(id), &terms, now);
        Ok((id, Document::created(&view)))
    }

    /// `field` is the one that asked for these shares.
    pub(crate) fn check_count(&self, terms: &Terms, field: &str) -> Result<(), Refusal> {
        let fault = if terms.count > self.policy.shares_max {
            "more shares than this daemon's `cache_mib` setting can hold"
        } else if terms.coupon_template.is_some()
            && terms.count * u64::from(terms.parts) > COUPONS_MAX
        {
            "with `coupon_template`, `count` times `parts` is at most 4 billion"
        } else {
            return Ok(());
        };
        Err(Refusal::invalid(format!("{field}: {fault}")))
    }

    /// Posts the debit of a send or a top-up, and uses up its payment.
    pub(crate) fn fund(&mut self, debit: Entry, placement: Option<u64>) {
        let funded = (debit.source, placement);
        self.rows.payments.extend(debit.payment_id.clone().map(|payment_id| (payment_id, funded)));
        self.count_send(&debit);
        self.post(debit);
    }

    /// Gives the envelope logs of its own, and returns its id.
    fn open_envelope(&mut self, set: SetId, span: u8, terms: &Arc<Terms>) -> Id {
        let id = match terms.parts {
            1 => self.next_id(set, Kind::Envelope),
            parts => {
                let span = span.min(parts).min(Id::SPAN_MAX);
                Id::campaign(self.policy.now, set, span, parts, self.take_serial(Kind::Campaign))
            }
        };
        let pools = split::divide(Pool::whole(terms), terms.parts, terms.prizes(), self.rng);
        for (log, pool) in id.logs().zip(pools) {
            self.open_log(log, &[Record::Envelope { terms: terms.clone(), pool }]);
        }
        id
    }

    /// Refuses a send or a top-up whose payment has already funded an envelope. The refusal has that envelope's
    /// id, so it must wait for that envelope's placement.
    pub(crate) fn payment_used(&self, action: &Action) -> Option<Decided> {
        let &(funded, placement) = self.rows.payments.get(action.payment_id()?)?;
        let refusal = Code::PaymentUsed.because(format!("payment_id: it funded envelope {funded}"));
        let problem = Problem { envelope: Some(funded), ..refusal.into() };
        Some(Decided { answer: Document::new(problem.status, to_json(&problem)), placement })
    }

    pub(crate) fn healthy_sets(&self) -> Result<(SetId, u8), Refusal> {
        self.policy
            .sets
            .ok_or(Code::Busy.because("every SET is down, drained or full; nothing was done"))
    }

    pub(crate) fn open_log(&mut self, log: LogId, records: &[Record]) {
        let page = self.policy.keys.sign(log, 0, Mac::default(), records);
        let new_log = NewLog::new(page, records).expect("a log is opened with its terms");
        self.postings.placement.push(new_log);
    }
}
