//! Folds the inbox into rows, behind any peak of claims. Slows all that adds to it if it gets too long.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use hongbao_mysql::{Database, Failure, inbox};
use hongbao_rules::{
    format::{SLOTS, Slot},
    workflows::fold::Folder,
};
use tokio::{sync::Notify, time::sleep};

use super::{
    Ledger,
    backpressure::{Backpressure, PEAK_WAITING},
    warn_sparingly,
};

/// One folder keeps only one of the database's cores busy.
pub const FOLDERS: usize = 2;
/// In a shorter inbox, two folders would mostly race for the same rows.
const ENTRIES_PER_FOLDER: u64 = 100_000;
const COUNT_EVERY: Duration = Duration::from_millis(100);
const COUNT_EVERY_WHEN_EMPTY: Duration = Duration::from_millis(400);
/// The pause after a sweep, in which a trickle of entries gathers into one transaction.
const GATHER: Duration = Duration::from_millis(200);
/// While the inbox is short, it is a peak from this many waiting requests. A longer inbox costs less
/// to fold for each entry.
const BUSY_WAITING: u64 = 16;
/// The inbox is short below this share of `entries_max`.
const SHORT_BELOW: f64 = 0.1;
/// During a peak, a folder rests up to this many times as long as it has worked.
const PEAK_REST_FACTOR: u32 = 39;
const PEAK_SAMPLE: Duration = Duration::from_millis(25);
/// Keeps a slot that never empties from holding up the others.
const CROWDED_STEPS_MAX: usize = 16;
/// From this share of `entries_max`, folding no longer gives way.
const URGENT_FROM: f64 = 0.8;
/// From this share, claims and ledger requests slow down.
const THROTTLE_FROM: f64 = 0.9;

pub struct InboxKeeper {
    pub ledger: Arc<Ledger>,
    pub database: Arc<Database>,
    pub backpressure: Arc<Backpressure>,
    pub entries_max: u64,
    /// Wakes each folder.
    pub has_work: [Notify; FOLDERS],
}

impl InboxKeeper {
    pub async fn count(self: Arc<Self>) {
        loop {
            let entries = inbox::entries_waiting(&self.database).await;
            if let Ok(entries) = entries {
                metrics::gauge!("hongbao_inbox_entries").set(entries as f64);
                self.backpressure.inbox_entries.store(entries, Relaxed);
                self.backpressure
                    .inbox
                    .set((self.fullness() - THROTTLE_FROM) / (1.0 - THROTTLE_FROM), Instant::now());
            }
            if entries.is_ok_and(|entries| entries > 0) {
                let needed = 1 + self.backpressure.inbox_entries.load(Relaxed) / ENTRIES_PER_FOLDER;
                self.has_work.iter().take(needed as usize).for_each(Notify::notify_one);
                sleep(COUNT_EVERY).await;
            } else {
                sleep(COUNT_EVERY_WHEN_EMPTY).await;
            }
        }
    }

    /// Runs the folder of this number, which is below [`FOLDERS`].
    pub async fn fold(self: Arc<Self>, number: usize) {
        let mut folder = Folder::starting_at(SLOTS / FOLDERS as Slot * number as Slot);
        loop {
            self.has_work[number].notified().await;
            if let Err(failure) = self.sweep(&mut folder).await {
                warn_sparingly!(%failure, "folding failed, and will be tried again");
            }
            sleep(GATHER).await;
        }
    }

    /// Goes on from where `folder` is, to the last slot.
    async fn sweep(&self, folder: &mut Folder) -> Result<(), Failure> {
        loop {
            self.fold_crowded_slots().await?;
            let (start, was_peak) = (Instant::now(), self.watch_for_peak());
            let is_at_end = match self.step(folder).await {
                // Another folder is at these slots, so this one moves away from it.
                Err(Failure::Rejected { .. }) => {
                    *folder = Folder::starting_at(rand::random_range(0..SLOTS));
                    sleep(PEAK_SAMPLE).await;
                    continue;
                }
                result => result?,
            };
            if was_peak() {
                self.yield_to_peak(start.elapsed() * PEAK_REST_FACTOR).await?;
            }
            if is_at_end {
                return Ok(());
            }
        }
    }

    async fn fold_crowded_slots(&self) -> Result<(), Failure> {
        for slot in self.ledger.take_crowded_slots() {
            let mut folder = Folder::starting_at(slot);
            for _ in 0..CROWDED_STEPS_MAX {
                match self.step(&mut folder).await {
                    Ok(false) if folder.slot() == slot => {}
                    Ok(_) | Err(Failure::Rejected { .. }) => break,
                    Err(failure) => return Err(failure),
                }
            }
        }
        Ok(())
    }

    /// Returns whether the folder has reached the end of the inbox.
    async fn step(&self, folder: &mut Folder) -> Result<bool, Failure> {
        let folded = folder.step(&*self.database).await?;
        metrics::counter!("hongbao_folded_entries_total").increment(folded.entries as u64);
        if folded.bad_rows > 0 {
            metrics::counter!("hongbao_alarms_total", "kind" => "bad_inbox_row").increment(1);
            warn_sparingly!(
                rows = folded.bad_rows,
                "the inbox has bad rows; `hongbao audit` names them"
            );
        }
        Ok(folded.is_at_end)
    }

    /// Waits for up to `longest`, but only while the peak lasts without any folding.
    async fn yield_to_peak(&self, longest: Duration) -> Result<(), Failure> {
        let (start, mut sample) = (Instant::now(), PEAK_SAMPLE);
        while start.elapsed() < longest && self.fullness() < URGENT_FROM {
            let was_peak = self.watch_for_peak();
            sleep(sample).await;
            if !was_peak() {
                break;
            }
            // A longer sample is not fooled by the pause between two large commits.
            sample = (2 * sample).min(GATHER);
            self.fold_crowded_slots().await?;
        }
        Ok(())
    }

    fn watch_for_peak(&self) -> impl Fn() -> bool {
        let is_short = self.fullness() < SHORT_BELOW;
        self.backpressure.watch_for_peak(if is_short { BUSY_WAITING } else { PEAK_WAITING })
    }

    fn fullness(&self) -> f64 {
        self.backpressure.inbox_entries.load(Relaxed) as f64 / self.entries_max.max(1) as f64
    }
}
