//! Checks the statement's sums against the feed.
//!
//! Each row adds its numbers, times a hash of its key, to the checksum of its chunk. That is linear,
//! so each entry can subtract its own part, in any order. A chunk of correct rows ends at zero.
//!
//! The rows of purged days have no entries to be checked against. Together they must be the opening
//! sums that the purge recorded.

use ahash::{AHashSet, RandomState};
use hongbao_mysql::{
    Failure,
    audit::ledger::{self, CHUNK_ROWS},
    statement::{self, Bucket},
};
use hongbao_rules::format::Entry;
use hongbao_types::{Flow, Id, Time};

use crate::{Audit, chunks::Chunks, report::Subject};

pub struct Statement {
    hasher: RandomState,
    weights: [u64; 3],
    /// The envelopes of coupons.
    sponsored: AHashSet<Id>,
    /// For each chunk: the last event that it includes, and what is left of its checksum.
    chunks: Chunks<Bucket, (u64, u64)>,
}

impl Statement {
    pub async fn read(audit: &Audit<'_>) -> Result<Self, Failure> {
        let mut all = Self {
            hasher: audit.hasher.clone(),
            weights: rand::random(),
            sponsored: AHashSet::new(),
            chunks: Chunks::new(),
        };
        let purged_until = audit.scope.removed.time();
        loop {
            let (rows, as_of) =
                audit.read(|| ledger::flows(audit.sources().ledger, all.chunks.end())).await?;
            let sum = rows
                .iter()
                .filter(|((size, start, _), _)| start.0.saturating_add(*size) > purged_until.0)
                .map(|(bucket, flow)| all.weigh(bucket, *flow))
                .fold(0, u64::wrapping_add);
            if !all.chunks.push((as_of, sum), rows.get(CHUNK_ROWS - 1).map(|(bucket, _)| *bucket)) {
                break;
            }
        }
        if audit.scope.removed.day > 0 {
            all.check_opening(audit).await?;
        }
        Ok(all)
    }

    /// Also takes the purged part out of each bucket that the boundary divides.
    async fn check_opening(&mut self, audit: &Audit<'_>) -> Result<(), Failure> {
        let (ledger, removed) = (audit.sources().ledger, audit.scope.removed);
        for (money, opening) in statement::MONEY_KINDS.into_iter().zip(removed.opening_flows()) {
            let mut is_right = true;
            for bucket @ (_, start, _) in statement::buckets(removed.time(), money as u8) {
                let read = || statement::before(ledger, [start, removed.time()], Some(money));
                let [earlier, all] = audit.read(read).await?;
                let purged = self.weigh(&bucket, all).wrapping_sub(self.weigh(&bucket, earlier));
                let (_, sum) = self.chunks.at_mut(&bucket);
                *sum = sum.wrapping_sub(purged);
                is_right &= all == opening;
            }
            if !is_right {
                audit.found(
                    Subject::default(),
                    "the statement's sums of the purged days have changed",
                );
            }
        }
        Ok(())
    }

    /// Call after the cut, so that it has the envelopes of all the events.
    pub async fn read_sponsored(&mut self, audit: &Audit<'_>) -> Result<(), Failure> {
        let mut after = None;
        loop {
            let envelopes = audit.read(|| ledger::sponsored(audit.sources().ledger, after)).await?;
            let Some(&last) = envelopes.last() else { return Ok(()) };
            after = Some(last);
            self.sponsored.extend(envelopes);
        }
    }

    fn weigh(&self, bucket: &Bucket, Flow { funded, claimed, refunded }: Flow) -> u64 {
        let numbers = [funded, claimed, refunded].into_iter().zip(self.weights);
        let weighted = numbers.map(|(n, weight)| (n as u64).wrapping_mul(weight | 1));
        weighted.fold(0, u64::wrapping_add).wrapping_mul(self.hasher.hash_one(bucket) | 1)
    }

    pub fn remove(&mut self, event: u64, entry: &Entry) {
        let Some(flow) = entry.flow() else { return };
        let money = entry.money(|envelope| self.sponsored.contains(&envelope));
        for bucket in statement::buckets(entry.at, money as u8) {
            let weight = self.weigh(&bucket, flow);
            let (as_of, sum) = self.chunks.at_mut(&bucket);
            if event <= *as_of {
                *sum = sum.wrapping_sub(weight);
            }
        }
    }

    pub fn explain(&self, audit: &Audit) {
        for (after, _) in self.chunks.iter().filter(|(_, (_, sum))| *sum != 0) {
            let (size_ms, start, _) = after.copied().unwrap_or((1, Time(0), 0));
            let problem = format!(
                "the statement's sums are not those of the entries, within {CHUNK_ROWS} rows of \
                 `flow_rows` from size_ms {size_ms} and starts_at {}",
                start.0
            );
            audit.found(Subject::default(), problem);
        }
    }
}
