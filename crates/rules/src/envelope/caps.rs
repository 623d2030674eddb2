//! The operator's bounds on what can be sent.

use hongbao_types::{Amount, Code, Refusal};

use crate::{format::Entry, ledger::batch::LedgerBatch};

/// What one user sent on the last day that they sent under a daily cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DailySends {
    pub day: i64,
    pub count: u64,
    pub total: u64,
}

impl LedgerBatch<'_> {
    /// `debit` pays for a send or a top-up, which takes its envelope's total to `total`.
    pub(crate) fn check_caps(&self, debit: &Entry, total: u64) -> Result<(), Refusal> {
        let (caps, today) = (&self.policy.controls.settings.caps, self.day_with(debit));
        let field = if debit.is_top_up() { "add_total" } else { "total" };
        let check = |field: &str, rule: &str, wanted: u64, cap: Option<u64>| match cap {
            Some(cap) if wanted > cap => {
                Err(Code::LimitReached.because(format!("{field}: the cap on {rule} is {cap}")))
            }
            _ => Ok(()),
        };
        let [one, daily] = [caps.envelope_total_of(&debit.user), caps.daily_total]
            .map(|cap| cap.map(Amount::units));
        check(field, "one envelope", total, one)?;
        check(field, "a user's day", today.total, daily)?;
        let count = caps.daily_count.map(u64::from).filter(|_| !debit.is_top_up());
        check("sender", "a user's sends in a day", today.count, count)
    }

    /// Without a daily cap nothing is counted, which saves each send a row.
    pub(crate) fn count_send(&mut self, debit: &Entry) {
        if self.policy.controls.settings.caps.is_daily() {
            let today = self.day_with(debit);
            self.rows.daily.insert(debit.user, today);
            self.postings.daily.insert(debit.user, today);
        }
    }

    /// The sender's totals for the day, with this send added. A later day that is already stored is
    /// kept, because daemons' clocks may disagree at midnight.
    fn day_with(&self, debit: &Entry) -> DailySends {
        let day = self
            .policy
            .controls
            .settings
            .caps
            .utc_offset
            .unwrap_or_default()
            .day_of(self.policy.now);
        let so_far = self.rows.daily.get(&debit.user).filter(|sends| sends.day >= day);
        let DailySends { day, count, total } =
            so_far.copied().unwrap_or(DailySends { day, count: 0, total: 0 });
        let sent = debit.effect().sent;
        DailySends { day, count: count + sent.count, total: total.saturating_add(sent.amount) }
    }
}
