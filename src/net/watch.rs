//! Deadlines for sockets. One that is overdue is shut down, which ends its task in the usual way.

use std::{
    cell::Cell,
    os::fd::{BorrowedFd, RawFd},
    rc::Rc,
    task::Waker,
};

use slab::Slab;

use super::Local;

/// What we are waiting for a client to do. The number is how many seconds it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deadline {
    /// For the client to take our last answers and hang up.
    Closing = 1,
    /// For the rest of a request that has begun to arrive.
    Receiving = 10,
    /// For a first request, or for a client that has stopped reading to go on.
    Stalled = 30,
    /// For a client that has shown its key to ask for more.
    Idle = 300,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Listener,
    Connection,
}

struct Watched {
    fd: RawFd,
    role: Role,
    deadline: Cell<Deadline>,
    waited_secs: Cell<u32>,
    on_drain: Cell<Option<Waker>>,
}

#[derive(Default)]
pub struct Watches(Slab<Rc<Watched>>);

/// Keeps a socket under a deadline. It must be dropped before the socket is.
pub struct Watch {
    core: Local,
    key: usize,
    watched: Rc<Watched>,
}

impl Watches {
    pub fn connections(&self) -> usize {
        self.0.iter().filter(|(_, watched)| watched.role == Role::Connection).count()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn pass_second(&self) {
        for (_, watched) in self.0.iter().filter(|(_, watched)| watched.role == Role::Connection) {
            watched.waited_secs.update(|secs| secs + 1);
            if watched.is_overdue() {
                watched.shut_down();
            }
        }
    }

    /// Stops the listeners, and wakes each connection so that it sees that the daemon is stopping.
    pub fn drain(&self) {
        for (_, watched) in &self.0 {
            match watched.role {
                Role::Listener => watched.shut_down(),
                Role::Connection => watched.on_drain.take().into_iter().for_each(Waker::wake),
            }
        }
    }
}

impl Watched {
    fn is_overdue(&self) -> bool {
        self.waited_secs.get() > self.deadline.get() as u32
    }

    fn shut_down(&self) {
        // SAFETY: a socket is watched only while it is open.
        let fd = unsafe { BorrowedFd::borrow_raw(self.fd) };
        // It fails only if the peer has already reset it.
        let _ = socket2::SockRef::from(&fd).shutdown(std::net::Shutdown::Both);
    }
}

impl Watch {
    pub fn new(core: &Local, fd: RawFd, role: Role) -> Self {
        let (deadline, waited_secs) = (Deadline::Stalled.into(), 0.into());
        let watched = Rc::new(Watched { fd, role, deadline, waited_secs, on_drain: None.into() });
        let key = core.borrow_mut().watches.0.insert(watched.clone());
        Self { core: core.clone(), key, watched }
    }

    /// Starts the wait afresh.
    pub fn allow(&self, deadline: Deadline) {
        self.watched.deadline.set(deadline);
        self.watched.waited_secs.set(0);
    }

    /// Starts the wait unless it is already running, so that a trickle of bytes cannot extend it.
    pub fn allow_once(&self, deadline: Deadline) {
        if self.watched.deadline.get() != deadline {
            self.allow(deadline);
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.watched.is_overdue()
    }

    pub fn wake_on_drain(&self, waker: &Waker) {
        let kept = self.watched.on_drain.take();
        self.watched.on_drain.set(Some(kept.unwrap_or_else(|| waker.clone())));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.core.borrow_mut().watches.0.remove(self.key);
    }
}
