//! The first step of a send, and the only step of other ledger requests: a batch is committed.
//! [`Placer`](super::Placer) takes the second step, and gives the answers.

use std::{sync::Arc, time::Duration};

use hongbao_types::{Code, Refusal, Reply};
use rand::rngs::StdRng;

use super::{Decision, Failure, Host, Ledger, LedgerStorage, SetDirectory};
use crate::{
    engine::Outage,
    ledger::{Decided, LedgerRequest, Policy, Postings, ReadSet, Unposted, decide},
};

/// For how long a batch is retried.
const RETRY_MS_MAX: u64 = 4_000;
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// A batch that has certainly had no effect is refused after this many failures. More than one is
/// needed to outlast a stalled daemon's locks, which the database soon takes away.
const FAILURES_MAX: u32 = 5;

pub struct Batcher<H, L, S> {
    pub ledger: Arc<Ledger<H, L>>,
    pub sets: Arc<S>,
    /// The most shares that the configured memory can hold.
    pub shares_max: u64,
    pub rng: StdRng,
}

/// A committed batch whose answers are still held back. A `T` says where one answer goes.
pub struct Committed<T> {
    /// Checkouts that get no answer from this batch: see [`checkout`](super::checkout).
    pub set_aside: Vec<(T, LedgerRequest, Vec<Unposted>)>,
    pub(super) decided: Vec<(T, Decided)>,
    pub(super) postings: Postings,
    pub(super) started_ms: u64,
}

impl<H: Host, L: LedgerStorage, S: SetDirectory> Batcher<H, L, S> {
    /// The error has the answers for a batch that the ledger did not take.
    pub async fn commit<T>(
        &mut self,
        batch: Vec<(T, LedgerRequest)>,
    ) -> Result<Committed<T>, Vec<(T, Reply)>> {
        let (tickets, requests): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let started_ms = self.ledger.host.now().tick_ms;
        let (mut postings, decided) = match self.try_until_decided(&requests, started_ms).await {
            Ok(decision) => decision,
            Err(refusal) => {
                return Err(tickets.into_iter().map(|to| (to, refusal.clone().into())).collect());
            }
        };
        let mut decided: Vec<_> = tickets.into_iter().zip(decided).collect();
        let mut set_aside = Vec::new();
        while let Some((index, coupons)) = postings.coupons.unposted.pop_last() {
            set_aside.push((decided.swap_remove(index).0, requests[index].clone(), coupons));
        }
        Ok(Committed { set_aside, decided, postings, started_ms })
    }

    /// A retry after a commit in doubt finds the requests that did commit, and replays their answers.
    async fn try_until_decided(
        &mut self,
        requests: &[LedgerRequest],
        started_ms: u64,
    ) -> Result<Decision, Refusal> {
        let Ledger { host, storage, .. } = &*self.ledger;
        let (controls, shares_max) = (&*host.controls(), self.shares_max);
        let mut wanted = ReadSet::to_decide(requests, &controls.settings.caps);
        let (mut is_in_doubt, mut must_wait, mut has_waited, mut failures) =
            (false, false, false, 0);
        loop {
            let (sets, rng) = (self.sets.choose(), &mut self.rng);
            let attempt = async {
                if must_wait {
                    storage.await_writers().await.map_err(Failure::harmless)?;
                    (must_wait, has_waited) = (false, true);
                }
                let decide = |rows, now| {
                    let nothing = (Postings::after(&rows), Vec::new());
                    let decision = host.with_keys(|keys| {
                        decide(
                            requests,
                            rows,
                            &Policy { now, keys, sets, shares_max, controls },
                            rng,
                        )
                    });
                    must_wait = !has_waited && frees_a_payment(requests, &decision.1);
                    if must_wait { nothing } else { decision }
                };
                self.ledger.transact(&wanted, decide).await
            };
            let failure = match attempt.await {
                Ok(_) if must_wait => continue,
                Ok(decision) => return Ok(decision),
                Err(failure) => failure,
            };
            // Another transaction stored one of the batch's keys or wallets first, and a retry reads it.
            let is_race = matches!(failure, Failure::Rejected { is_duplicate: true, .. });
            // Folding may create the wallets of a batch of new winners faster than it can retry.
            wanted.should_create_wallets |= matches!(failure, Failure::Rejected { .. });
            if !is_race {
                host.warn("the ledger did not take a batch of requests", None, &failure);
                failures += 1;
            }
            if matches!(failure, Failure::InDoubt(_)) {
                (is_in_doubt, must_wait) = (true, true);
            }
            let is_late = host.now().tick_ms - started_ms > RETRY_MS_MAX;
            let is_hopeless = failures >= FAILURES_MAX || storage.outage() == Outage::Full;
            if is_late || (is_hopeless && !is_in_doubt) {
                return Err(if is_in_doubt {
                    Code::Unknown.into()
                } else {
                    storage.outage().into()
                });
            }
            host.sleep(if is_race { Duration::ZERO } else { RETRY_PAUSE }).await;
        }
    }
}

/// A caller refunds its payment after `invalid_request`, which is not stored under the key. An
/// earlier try of that send may have been valid, and still be on its way through another daemon.
/// So that answer is given only after a wait for the other writers.
fn frees_a_payment(requests: &[LedgerRequest], decided: &[Decided]) -> bool {
    let mut answered = requests.iter().zip(decided);
    answered.any(|(request, it)| it.answer.status == 400 && request.action.payment_id().is_some())
}
