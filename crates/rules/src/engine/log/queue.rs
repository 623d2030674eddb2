//! The requests that wait for one log, and which of them go first.

use std::collections::VecDeque;

use hongbao_types::{Code, Kind, Refusal, Time};

use crate::{
    engine::{Command, Now, Output, SaleCommand, Ticket},
    format::Version,
};

/// How long a request may wait to be decided.
const WAIT_MS_MAX: u64 = 4_000;

pub struct Waiting {
    pub(super) ticket: Ticket,
    pub(super) seat: u8,
    pub(super) command: Command,
    pub(super) arrived_ms: u64,
    pub(super) asked_at: Time,
    /// The version of a page that holds this request's effect and may have committed.
    pub(super) doubt: Option<Version>,
}

/// Two queues, each first come, first served.
pub struct Queue {
    kind: Kind,
    urgent: VecDeque<Waiting>,
    ordinary: VecDeque<Waiting>,
    pub lookups: usize,
}

/// How soon a command is shed under overload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// Claims, peeks, new orders and lists, which are shed when the wait grows.
    Crowd,
    /// Reads of a sale, one order or amendments. They have their own limit, which a crowd cannot use up.
    Lookup,
    /// Changes to an order or a sale, which are shed last.
    OrderChange,
    /// Commands from the daemon's own tasks, which bound them. They are never shed.
    Internal,
}

impl Waiting {
    pub fn new(ticket: Ticket, seat: u8, command: Command, now: Now) -> Self {
        Self { ticket, seat, command, arrived_ms: now.tick_ms, asked_at: now.at, doubt: None }
    }

    pub(super) fn is_late(&self, now: Now) -> bool {
        now.tick_ms >= self.arrived_ms + WAIT_MS_MAX
    }

    /// A refusal promises that the request had no effect, so a request in doubt gets `unknown`.
    pub(super) fn give_up(&self, refusal: &Refusal, out: &mut Output) {
        let refusal = if self.doubt.is_some() { Code::Unknown.into() } else { refusal.clone() };
        out.replies.push((self.ticket, refusal.into()));
    }
}

impl Priority {
    pub fn of(command: &Command) -> Self {
        match command {
            Command::Claim(_)
            | Command::Peek(_)
            | Command::Purchase(_)
            | Command::Sale(SaleCommand::Orders(..)) => Self::Crowd,
            Command::Sale(SaleCommand::Show | SaleCommand::Status | SaleCommand::Order(_))
            | Command::Amendments(_) => Self::Lookup,
            Command::Sale(_) => Self::OrderChange,
            _ => Self::Internal,
        }
    }
}

impl Queue {
    pub fn new(kind: Kind) -> Self {
        Self { kind, urgent: VecDeque::new(), ordinary: VecDeque::new(), lookups: 0 }
    }

    pub fn len(&self) -> usize {
        self.urgent.len() + self.ordinary.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A campaign's budget transfers skip the queue, since the claims in it may be waiting for that
    /// budget. So does a change to an order, whose hold is running out, and an amendment with the
    /// reads that it takes, which an operator needs most when the queue is long.
    pub fn is_urgent(&self, command: &Command) -> bool {
        match command {
            Command::Claim(_) | Command::Peek(_) => false,
            Command::Sale(SaleCommand::ChangeOrder(..) | SaleCommand::Amend(_))
            | Command::Amend(_)
            | Command::Status => true,
            _ => self.kind == Kind::Campaign,
        }
    }

    pub fn push_back(&mut self, request: Waiting) {
        self.queue_for(&request).push_back(request);
    }

    pub fn push_front(&mut self, request: Waiting) {
        self.queue_for(&request).push_front(request);
    }

    fn queue_for(&mut self, request: &Waiting) -> &mut VecDeque<Waiting> {
        self.lookups += usize::from(is_lookup(request));
        if self.is_urgent(&request.command) { &mut self.urgent } else { &mut self.ordinary }
    }

    /// A sale's urgent requests go first only once a page is being drafted. Otherwise a stream of
    /// repeated confirms, which write nothing and each force a load, would starve the rest.
    pub fn pop_front(&mut self, is_drafting: bool) -> Option<Waiting> {
        let is_urgent = self.urgent.front().is_some_and(|urgent| {
            let is_oldest = |other: &Waiting| urgent.arrived_ms <= other.arrived_ms;
            is_drafting || self.kind != Kind::Sale || self.ordinary.front().is_none_or(is_oldest)
        });
        let request = if is_urgent { self.urgent.pop_front() } else { self.ordinary.pop_front() }?;
        self.lookups -= usize::from(is_lookup(&request));
        Some(request)
    }

    /// Removes the requests that match, and answers them.
    pub fn refuse(&mut self, why: &Refusal, matches: impl Fn(&Waiting) -> bool, out: &mut Output) {
        for queue in [&mut self.urgent, &mut self.ordinary] {
            queue.retain(|request| {
                let is_refused = matches(request);
                if is_refused {
                    self.lookups -= usize::from(is_lookup(request));
                    request.give_up(why, out);
                }
                !is_refused
            });
        }
    }
}

fn is_lookup(request: &Waiting) -> bool {
    Priority::of(&request.command) == Priority::Lookup
}
