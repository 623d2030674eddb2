//! Loads, failed commits and timeouts. After any failure a log rolls back, loads the pages that it
//! lacks, and decides again.

use hongbao_types::Code;

use super::{FIRST_LOAD_PAGES, Log, LogContext, PendingReply, Phase};
use crate::ledger::Boundary;
use crate::{
    engine::{CommitOutcome, Fetch, Job, Now, Outage, Stored, cache::Need},
    format::{BadPage, Version},
};

/// Bounds the memory of one load, and the time for which it takes the core.
const LOAD_BYTES: usize = 1 << 20;

impl Log {
    pub(super) fn handle_commit_failure(&mut self, outcome: CommitOutcome, cx: &mut LogContext) {
        self.roll_back((outcome == CommitOutcome::InDoubt).then_some(self.replay.next));
        self.phase = Phase::Stale;
        match outcome {
            CommitOutcome::Unavailable(outage) => self.handle_outage(outage, cx),
            _ => {
                self.failures = self.failures.saturating_add(1);
                // After slow failures a request is nearly always in flight, where no tick sees it.
                self.refuse_late(cx);
            }
        }
    }

    /// Discards the page, and puts its requests back at the head of the queue in their order.
    /// `doubt` is the version of the page, if it may have committed.
    pub(super) fn roll_back(&mut self, doubt: Option<Version>) {
        self.replay.machine.as_mut().expect("a page follows the terms").roll_back();
        self.draft = Default::default();
        for PendingReply { mut request, wrote, .. } in self.pending.drain(..).rev() {
            request.doubt = doubt.filter(|_| wrote).or(request.doubt);
            self.queue.push_front(request);
        }
    }

    pub fn fetch(&mut self, now: Now) -> Fetch {
        self.phase = Phase::Loading { since_ms: now.tick_ms };
        Fetch { log: self.id, from: self.replay.next, pages_max: self.load_pages.into() }
    }

    pub fn handle_outage(&mut self, outage: Outage, cx: &mut LogContext) {
        self.phase = Phase::Stale;
        self.queue.refuse(&outage.into(), |request| request.doubt.is_none(), cx.out);
    }

    pub fn handle_load(&mut self, stored: Option<Stored>, cx: &mut LogContext) {
        let Phase::Loading { since_ms } = self.phase else {
            unreachable!("a load is reported once")
        };
        self.phase = Phase::Stale;
        let is_unread = std::mem::take(&mut self.is_partial) || self.replay.machine.is_none();
        let Some(stored) = stored else {
            if self.replay.machine.is_some() {
                return self.quarantine(BadPage::Behind, cx);
            }
            // The log may have been placed since the load began, so later requests ask again.
            return self.queue.refuse(&Code::NotFound.into(), |r| r.arrived_ms <= since_ms, cx.out);
        };
        if stored.is_purged() {
            self.replay = Default::default();
            return self.queue.refuse(&Boundary::refusal(), |_| true, cx.out);
        }
        if is_unread && !self.may_load(cx) {
            return;
        }
        self.is_archived = stored.is_archived;
        if stored.version >= self.replay.next {
            self.failures = 0;
        }
        match self.replay.catch_up(&stored, cx.keys) {
            Ok(true) => {
                (self.phase, self.checked_ms, self.load_pages) =
                    (Phase::Idle, since_ms, FIRST_LOAD_PAGES);
                self.drain(cx);
            }
            Ok(false) => {
                // Pages may grow, so the next load is never far larger than this one.
                let bytes: usize = stored.pages.iter().map(|page| page.body.len() + 64).sum();
                let fitting = LOAD_BYTES * stored.pages.len() / bytes;
                self.load_pages = fitting.clamp(8, stored.pages.len() * 8) as u32;
                self.is_partial = true;
            }
            Err(cause) => self.quarantine(cause, cx),
        }
    }

    /// When the cache is full, a load goes on only to learn the outcome of requests in doubt.
    fn may_load(&mut self, cx: &mut LogContext) -> bool {
        let Err(refusal) = cx.memory.ask(Need::Load) else { return true };
        self.queue.refuse(&refusal, |request| request.doubt.is_none(), cx.out);
        self.is_partial = self.queue.is_empty();
        !self.is_partial
    }

    fn quarantine(&mut self, cause: BadPage, cx: &mut LogContext) {
        self.phase = Phase::Quarantined { cause, since_ms: cx.now.tick_ms };
        cx.out.jobs.push(Job::Quarantined(self.id, cause));
        self.queue.refuse(&Code::Frozen.because(cause.to_string()), |_| true, cx.out);
    }

    /// Answers the requests that have waited too long. Those in flight wait for their outcome.
    pub fn handle_tick(&mut self, cx: &mut LogContext) {
        if matches!(self.phase, Phase::Drafted { .. })
            && self.pending.first().is_none_or(|pending| pending.request.is_late(cx.now))
        {
            self.roll_back(None);
            self.phase = Phase::Idle;
        }
        self.refuse_late(cx);
        self.drain(cx);
    }

    fn refuse_late(&mut self, cx: &mut LogContext) {
        let busy = Code::Busy.because("the database is not keeping up; this attempt had no effect");
        self.queue.refuse(&busy, |request| request.is_late(cx.now), cx.out);
    }
}
