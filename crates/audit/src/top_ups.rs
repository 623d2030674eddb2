//! Checks that each top-up was paid for, and either reached its envelope or was given back.
//!
//! A top-up's debit commits before its page does, and its row in the ledger is finished after both.
//! The rows are read first. So the logs and the feed must agree on every top-up that was finished
//! then, and a later one that a log has must at least have its debit.

use ahash::AHashMap;
use hongbao_mysql::{
    Failure,
    audit::amendment::{self, Progress},
    purge::{
        self,
        export::{self, Line},
    },
};
use hongbao_rules::format::Entry;
use hongbao_types::{Id, Time};

use crate::{Audit, checksum::Checksum};

#[derive(Default)]
pub struct TopUps {
    progress: AHashMap<Id, Progress>,
    /// The debits of the later top-ups that logs have, until the feed shows them.
    unpaid: AHashMap<(Id, u32), Entry>,
}

impl TopUps {
    pub async fn read(audit: &Audit<'_>) -> Result<Self, Failure> {
        let (mut all, mut after) = (Self::default(), purge::id_before(audit.scope.filed.day));
        let add_filed = |line: &Line| {
            let (envelope, number) = line.amendment()?;
            let known = all.progress.entry(envelope).or_default();
            *known = Progress {
                finished: number,
                accepted: number,
                rows: known.rows + 1,
                is_stuck: false,
            };
            (known.rows == number).then_some(())
        };
        audit.each_filed_row(export::AMENDMENTS, add_filed).await?;
        if audit.sources.is_none() {
            return Ok(all);
        }
        loop {
            let rows = audit.read(|| amendment::progress(audit.sources().ledger, after)).await?;
            let Some(&(last, _)) = rows.last() else { return Ok(all) };
            after = Some(last);
            for (envelope, _) in rows.iter().filter(|(_, it)| it.rows != it.accepted) {
                audit.found(*envelope, "a row of `amendments` is missing");
            }
            for (envelope, _) in rows.iter().filter(|(_, it)| it.is_stuck) {
                audit.found(*envelope, "an amendment has been unfinished for over ten minutes");
            }
            all.progress.extend(rows);
        }
    }

    /// A log has the top-up that this entry should have paid for.
    pub fn landed(&mut self, debit: Entry, checksum: &mut Checksum) {
        if debit.attempt <= self.progress_of(&debit).finished {
            checksum.add(debit.source, Some(&debit.user), debit.clone().given_back(Time(0)));
        } else {
            self.unpaid.insert((debit.source, debit.attempt), debit);
        }
    }

    /// The feed has a top-up's debit, or its refund because it did not land, as this event.
    pub fn posted(&mut self, audit: &Audit, event: u64, entry: &Entry, checksum: &mut Checksum) {
        let Entry { source, ref user, attempt: number, .. } = *entry;
        let Progress { finished, accepted, .. } = self.progress_of(entry);
        if number > accepted && event <= audit.start.events {
            audit.found((source, user), format!("top-up {number} has no row in `amendments`"));
        } else if number > finished {
            if self.unpaid.get(&(source, number)) == Some(entry) {
                self.unpaid.remove(&(source, number));
            }
        } else if entry.is_given_back() {
            checksum.add(source, Some(user), Entry { at: Time(0), ..entry.clone() });
        } else {
            checksum.remove(source, Some(user), entry.clone().given_back(Time(0)));
        }
    }

    /// Call once the feed has been read.
    pub fn explain(&self, audit: &Audit) {
        for ((envelope, number), debit) in &self.unpaid {
            audit.found((*envelope, &debit.user), format!("nothing paid for top-up {number}"));
        }
    }

    fn progress_of(&self, entry: &Entry) -> Progress {
        self.progress.get(&entry.source).copied().unwrap_or_default()
    }
}
