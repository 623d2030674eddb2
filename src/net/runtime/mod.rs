//! The seam between a core's code and the executor below it: glommio on io_uring, or tokio on
//! epoll where io_uring is refused.

mod epoll;
mod socket;
mod uring;

use std::{cell::Cell, time::Duration};

use anyhow::Result;
use futures_util::future::Either;
use rustix::thread::CpuSet;

pub use self::socket::{Listener, Stream};

thread_local! {
    static IS_ON_EPOLL: Cell<bool> = const { Cell::new(false) };
}

/// What a core waits for its sockets with.
pub enum Backend {
    IoUring,
    /// With the reason why io_uring cannot be used.
    Epoll(anyhow::Error),
}

impl Backend {
    pub fn probe() -> Self {
        uring::probe().map_or_else(Self::Epoll, |()| Self::IoUring)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::IoUring => "io_uring",
            Self::Epoll(_) => "epoll",
        }
    }

    /// Runs `main` on a new thread. Rings count as locked memory, so the kernel can refuse a core's
    /// although the probe passed. That core and the later ones then use epoll.
    pub fn spawn<Main>(&mut self, name: &str, cpu: Option<usize>, mut main: Main) -> Result<()>
    where
        Main: AsyncFnOnce() + Send + 'static,
    {
        if let Self::IoUring = self {
            let Err((unstarted, reason)) = uring::spawn(name, cpu, main) else { return Ok(()) };
            (main, *self) = (unstarted, Self::Epoll(reason));
        }
        epoll::spawn(name, cpu, main)
    }
}

fn pin(cpu: Option<usize>) {
    let Some(cpu) = cpu else { return };
    let mut mask = CpuSet::new();
    mask.set(cpu);
    if let Err(error) = rustix::thread::sched_setaffinity(None, &mask) {
        tracing::info!("a core runs without being pinned to CPU {cpu}: {error}");
    }
}

/// Runs a task to its end on this core.
pub fn detach(task: impl Future<Output = ()> + 'static) {
    if IS_ON_EPOLL.get() {
        tokio::task::spawn_local(task);
    } else {
        glommio::spawn_local(task).detach();
    }
}

pub fn sleep(duration: Duration) -> impl Future<Output = ()> {
    if IS_ON_EPOLL.get() {
        Either::Left(tokio::time::sleep(duration))
    } else {
        Either::Right(glommio::timer::sleep(duration))
    }
}

pub fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.try_into().expect("a thread's CPU time is not negative")
}
