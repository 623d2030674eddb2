//! One log: decides its queued requests, and has at most one page in flight. [`queue`] has the
//! order of the requests, and [`recovery`] has loads, failures and timeouts.
//!
//! ```text
//!   Stale ─► Loading ─► Idle ─► Drafted ─► Committing ─► Idle
//!     ▲                                        │
//!     └──── any failure: roll back, requeue ◄──┘
//! ```

mod queue;
mod recovery;

use std::{mem, time::Duration};

use rand::rngs::StdRng;

use hongbao_types::{Code, Controls, Kind, LogId, Reply, Time};

use self::queue::Queue;
pub use self::queue::{Priority, Waiting};
use super::{
    Command, CommitOutcome, Job, Lane, Now, PageWrite,
    cache::{MemoryGate, Need},
    job_queue::JobKind,
    machine::{Draft, MachineContext, Verdict},
    replay::Replay,
    shard::Output,
};
use crate::format::{BadPage, Keyring, Mac, NewLog, Record, Row};

/// Bounds a page, and with it a transaction and the wait of the requests behind it.
pub const PAGE_REQUESTS_MAX: usize = 4_096;
/// A page with this many events is committed alone, so that quiet logs do not wait for it.
const HOT_EVENTS: usize = 256;
/// How old a state may be and still be reported, since another daemon may have changed it.
const FRESH_MS: u64 = 900;
/// The same for a refusal that an amendment could lift.
const TERMS_FRESH_MS: u64 = 80;
/// This long after an amendment has committed, no daemon refuses by the old terms.
pub const TERMS_SPREAD: Duration = Duration::from_millis(TERMS_FRESH_MS + 2);
/// How long a quarantined log waits before it is loaded again, in case it was repaired or the
/// database server has caught up.
const RECHECK_MS: u64 = 5_000;
/// How many pages to load while their size is not known: enough for an envelope of ten shares.
const FIRST_LOAD_PAGES: u32 = 12;

/// What a log needs from outside during one call.
pub struct LogContext<'a> {
    pub now: Now,
    pub keys: &'a Keyring,
    pub controls: &'a Controls,
    pub rng: &'a mut StdRng,
    pub out: &'a mut Output,
    pub memory: MemoryGate,
}

/// A decided request whose reply waits for the page.
struct PendingReply {
    request: Waiting,
    reply: Reply,
    wrote: bool,
}

#[derive(Clone, Copy)]
enum Phase {
    /// The database may have pages that memory lacks.
    Stale,
    /// A load is in flight.
    Loading { since_ms: u64 },
    /// The log can decide, and has no page to commit.
    Idle,
    /// A page is being filled. `before` is the committed row.
    Drafted { before: Row },
    /// A page is in flight. `head` is its MAC, and `empties` says that it takes the last share.
    Committing { since_ms: u64, head: Mac, empties: bool },
    /// A page is bad, so every request is refused with `frozen`.
    Quarantined { cause: BadPage, since_ms: u64 },
}

pub struct Log {
    id: LogId,
    replay: Replay,
    phase: Phase,
    pub queue: Queue,
    pending: Vec<PendingReply>,
    draft: Draft,
    /// The state in memory includes all that the database had at this time.
    checked_ms: u64,
    load_pages: u32,
    /// Whether the database is known to have pages that have not been read yet.
    pub is_partial: bool,
    /// Batches that failed in a row, although nobody else had written to this log.
    pub failures: u8,
    is_refilling: bool,
    is_archived: bool,
}

impl Log {
    pub fn new(id: LogId) -> Self {
        Self {
            id,
            replay: Replay::default(),
            phase: Phase::Stale,
            queue: Queue::new(id.id().kind()),
            pending: Vec::new(),
            draft: Draft::default(),
            checked_ms: 0,
            load_pages: FIRST_LOAD_PAGES,
            is_partial: false,
            failures: 0,
            is_refilling: false,
            is_archived: false,
        }
    }

    /// Replaces a large log that was evicted while in use. It must ask for memory to reload.
    pub fn evicted(id: LogId) -> Self {
        Self { is_partial: true, ..Self::new(id) }
    }

    pub fn created(new_log: &NewLog, checked_ms: u64, keys: &Keyring) -> Option<Self> {
        let mut log = Self { phase: Phase::Idle, checked_ms, ..Self::new(new_log.page.log) };
        log.replay.read(&new_log.page, keys).ok().map(|_| log)
    }

    pub fn next_job(&self) -> Option<JobKind> {
        match self.phase {
            Phase::Stale if !self.queue.is_empty() => Some(JobKind::Load),
            Phase::Drafted { .. } if self.failures > 1 => Some(JobKind::Commit(Lane::Suspect)),
            Phase::Drafted { .. } if self.draft.events >= HOT_EVENTS => {
                Some(JobKind::Commit(Lane::Hot))
            }
            Phase::Drafted { .. } => Some(JobKind::Commit(Lane::Shared)),
            _ => None,
        }
    }

    /// Requests that have not been answered.
    pub fn waiting(&self) -> usize {
        self.queue.len() + self.pending.len()
    }

    /// When the load or commit that is in flight began.
    pub fn busy_since_ms(&self) -> Option<u64> {
        match self.phase {
            Phase::Loading { since_ms } | Phase::Committing { since_ms, .. } => Some(since_ms),
            _ => None,
        }
    }

    /// Whether it may be evicted. If the database has lost its pages, only memory knows of that.
    pub fn is_at_rest(&self) -> bool {
        let is_behind = matches!(self.phase, Phase::Quarantined { cause: BadPage::Behind, .. });
        let has_job = self.busy_since_ms().is_some() || self.next_job().is_some();
        self.waiting() == 0 && !has_job && !is_behind
    }

    pub fn is_blank(&self) -> bool {
        self.replay.machine.is_none() && matches!(self.phase, Phase::Stale) && self.waiting() == 0
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.replay.machine.as_ref().map_or(0, |machine| machine.bytes())
    }

    pub fn handle_request(&mut self, request: Waiting, cx: &mut LogContext) {
        if let Phase::Quarantined { cause, since_ms } = self.phase {
            let is_unfreeze = request.command == Command::Freeze(false);
            let is_due = cx.now.tick_ms >= since_ms + RECHECK_MS;
            if !is_unfreeze && !is_due {
                return request.give_up(&Code::Frozen.because(cause.to_string()), cx.out);
            }
            // By unfreezing, the operator accepts what is stored now as the truth.
            if is_unfreeze {
                self.replay = Replay::default();
            }
            self.phase = Phase::Stale;
        }
        if self.is_partial
            && let Err(refusal) = cx.memory.ask(Need::Grow)
        {
            return request.give_up(&refusal, cx.out);
        }
        if self.queue.is_empty() && self.can_decide() {
            self.decide(request, cx);
        } else if let Some(reply) = self.answer_early(&request, cx.now.at) {
            cx.out.replies.push((request.ticket, reply));
        } else if self.queue.is_urgent(&request.command) {
            self.queue.push_back(request);
            self.drain(cx);
        } else {
            self.queue.push_back(request);
        }
    }

    fn answer_early(&self, request: &Waiting, now: Time) -> Option<Reply> {
        let is_loaded = !matches!(self.phase, Phase::Stale | Phase::Loading { .. });
        let machine = self.replay.machine.as_ref().filter(|_| is_loaded)?;
        let now = now.max(machine.created_at());
        machine.answer_early(request.seat, &request.command, now, self.has_fresh_terms(request))
    }

    fn has_fresh_terms(&self, request: &Waiting) -> bool {
        request.arrived_ms <= self.checked_ms + TERMS_FRESH_MS
    }

    fn can_decide(&self) -> bool {
        matches!(self.phase, Phase::Idle | Phase::Drafted { .. })
            && self.pending.len().max(self.draft.events) < PAGE_REQUESTS_MAX
            && !self.draft.is_too_large()
    }

    fn drain(&mut self, cx: &mut LogContext) {
        if self.can_decide() && self.pending.is_empty() {
            self.pending.reserve_exact(self.queue.len().min(PAGE_REQUESTS_MAX));
        }
        while self.can_decide()
            && let Some(request) = self.queue.pop_front(matches!(self.phase, Phase::Drafted { .. }))
            && self.decide(request, cx)
        {}
        if self.waiting() == 0 {
            (self.queue, self.pending) = (Queue::new(self.id.id().kind()), Vec::new());
        }
    }

    /// `false` if the request had to go back to the head of the queue.
    fn decide(&mut self, request: Waiting, cx: &mut LogContext) -> bool {
        let has_fresh_terms = self.has_fresh_terms(&request);
        let machine = self.replay.machine.as_mut().expect("a log is loaded before it decides");
        if request.seat >= machine.seats() {
            request.give_up(&Code::NotFound.into(), cx.out);
            return true;
        }
        let before = matches!(self.phase, Phase::Idle).then(|| machine.row());
        let events = self.draft.events;
        let inputs = &mut MachineContext {
            seat: request.seat,
            now: cx.now.at.max(machine.created_at()),
            asked_at: request.asked_at.max(machine.created_at()),
            has_fresh_terms,
            keys: cx.keys,
            controls: cx.controls,
            rng: cx.rng,
            draft: &mut self.draft,
            memory: &mut cx.memory,
        };
        let verdict = machine.decide(&request.command, inputs);
        let wrote = self.draft.events > events;
        if wrote && self.is_archived {
            self.roll_back(None);
            let refusal = Code::Expired.because("it is archived, and can no longer change");
            request.give_up(&refusal, cx.out);
            return true;
        }

        // A page in doubt may still commit until another page takes its version. So the reply waits
        // for such a page, even an empty one.
        let needs_fence = request.doubt == Some(self.replay.next) && !self.is_archived;
        if let Some(before) = before.filter(|_| wrote || needs_fence) {
            self.phase = Phase::Drafted { before };
        }
        let is_drafting = matches!(self.phase, Phase::Drafted { .. });
        match verdict {
            Verdict::Immediate(reply) if !wrote && !needs_fence => {
                cx.out.replies.push((request.ticket, reply));
            }
            Verdict::Immediate(reply) | Verdict::IfRecent(reply) | Verdict::IfLatest(reply)
                if is_drafting =>
            {
                self.pending.push(PendingReply { request, reply, wrote });
            }
            Verdict::IfRecent(reply) if request.arrived_ms <= self.checked_ms + FRESH_MS => {
                cx.out.replies.push((request.ticket, reply));
            }
            Verdict::IfLatest(reply) if request.arrived_ms <= self.checked_ms => {
                cx.out.replies.push((request.ticket, reply));
            }
            Verdict::NeedsOtherParts => {
                if !mem::replace(&mut self.is_refilling, true) {
                    cx.out.jobs.push(Job::Refill(self.id));
                }
                self.queue.push_front(request);
                return false;
            }
            _ => {
                self.phase = Phase::Stale;
                self.queue.push_front(request);
                return false;
            }
        }
        true
    }

    pub fn handle_refill(&mut self, cx: &mut LogContext) {
        self.is_refilling = false;
        // Another daemon may have refilled or closed this part.
        if matches!(self.phase, Phase::Idle) && cx.now.tick_ms > self.checked_ms + FRESH_MS {
            self.phase = Phase::Stale;
        }
        self.drain(cx);
    }

    pub fn sign_page(&mut self, cx: &mut LogContext) -> PageWrite {
        let (Phase::Drafted { before }, Some(machine)) = (self.phase, &self.replay.machine) else {
            unreachable!("only a drafted log wants a commit")
        };
        let Draft { records, events, .. } = mem::take(&mut self.draft);
        let page = cx.keys.sign(self.id, self.replay.next, self.replay.head, &records);
        let after = machine.row();
        let empties = before.count > 0 && after.count == 0;
        self.phase = Phase::Committing { since_ms: cx.now.tick_ms, head: page.mac, empties };
        let decided_at = Record::earliest(&records).unwrap_or(cx.now.at);
        PageWrite { page, before, after, events, decided_at }
    }

    pub fn handle_commit(&mut self, outcome: CommitOutcome, cx: &mut LogContext) {
        let Phase::Committing { since_ms, head, empties } = self.phase else {
            unreachable!("a commit is reported once")
        };
        if outcome != CommitOutcome::Committed {
            return self.handle_commit_failure(outcome, cx);
        }
        self.replay.advance(head);
        if empties && self.id.id().kind() == Kind::Campaign {
            cx.out.jobs.push(Job::Emptied(self.id.id()));
        }
        (self.phase, self.checked_ms, self.failures) = (Phase::Idle, since_ms, 0);
        cx.out.replies.extend(self.pending.drain(..).map(|it| (it.request.ticket, it.reply)));
        self.drain(cx);
    }
}
