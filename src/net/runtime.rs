//! The only module that names glommio.

use std::{
    future::poll_fn,
    io,
    net::TcpListener,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd},
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
    task::{Poll, Waker},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use glommio::{LocalExecutorBuilder, Placement};
pub use glommio::{net::TcpStream as Stream, timer::sleep};
use rustix::{io_uring, process, thread::CpuSet};

/// Only files use registered buffers, and glommio's default for them exceeds a usual memlock limit.
const IO_MEMORY_BYTES: usize = 64 << 10;
/// The longest that a busy core goes without looking at its sockets and its mailbox.
const PREEMPT: Duration = Duration::from_millis(20);
/// The longest that a core can sleep on work that is ready, if nothing else wakes it. See [`keep_nudging`].
const NUDGE: Duration = Duration::from_millis(200);
const START_PATIENCE: Duration = Duration::from_secs(1);
const STARTS_MAX: usize = 30;

pub struct Listener(glommio::net::TcpListener);

impl Listener {
    pub fn new(listener: TcpListener) -> Self {
        // SAFETY: the descriptor is a listening socket, and nothing else owns it.
        Self(unsafe { FromRawFd::from_raw_fd(listener.into_raw_fd()) })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        let stream = self.0.accept().await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

/// A second descriptor of a stream's socket, which another core can [`adopt`].
pub fn share(stream: &Stream) -> io::Result<OwnedFd> {
    // SAFETY: the stream keeps its descriptor open while it is borrowed.
    unsafe { BorrowedFd::borrow_raw(stream.as_raw_fd()) }.try_clone_to_owned()
}

pub fn adopt(socket: OwnedFd) -> Stream {
    // SAFETY: the descriptor is a connected socket, and nothing else owns it.
    unsafe { FromRawFd::from_raw_fd(socket.into_raw_fd()) }
}

pub fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.try_into().expect("a thread's CPU time is not negative")
}

/// The affinity mask, which unlike the list of online CPUs respects cpusets and `taskset`.
pub fn allowed_cpus() -> Result<Vec<usize>> {
    let mask = rustix::thread::sched_getaffinity(None).context("cannot read the CPU affinity")?;
    Ok((0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect())
}

/// Finds what would make glommio panic, and says what to do about it.
pub fn probe() -> Result<()> {
    let mut params = io_uring::io_uring_params::default();
    // SAFETY: the parameters are zeroed, so they name no descriptor or memory.
    unsafe { io_uring::io_uring_setup(1, &mut params) }.map_err(|cause| {
        anyhow!(
            "io_uring is not available ({cause}); use Linux 5.8 or later with sysctl \
             kernel.io_uring_disabled=0, and in a container allow io_uring_setup, io_uring_enter \
             and io_uring_register in its seccomp profile"
        )
    })?;
    let memlock = process::getrlimit(process::Resource::Memlock).current;
    anyhow::ensure!(
        memlock.is_none_or(|bytes| bytes >= 512 << 10),
        "io_uring needs 512 KiB of locked memory; raise `ulimit -l`, or LimitMEMLOCK under systemd"
    );
    Ok(())
}

/// An executor can oversleep (see [`keep_nudging`]) even before its first task, when there is no
/// waker to nudge it with. One that does is abandoned for another.
pub fn spawn_pinned(
    name: String,
    cpu: usize,
    main: impl AsyncFnOnce() + Send + 'static,
) -> Result<()> {
    let main = Arc::new(Mutex::new(Some(main)));
    let (started, outcome) = mpsc::channel();
    for _ in 0..STARTS_MAX {
        let (main, started) = (main.clone(), started.clone());
        let builder = thread::Builder::new().name(name.clone());
        builder.spawn(move || execute(cpu, &main, &started))?;
        if let Ok(outcome) = outcome.recv_timeout(START_PATIENCE) {
            return outcome;
        }
    }
    Err(anyhow!("the executor on CPU {cpu} did not start"))
}

/// Runs `main`, unless another executor has taken it.
fn execute(cpu: usize, main: &Mutex<Option<impl AsyncFnOnce()>>, started: &Sender<Result<()>>) {
    let builder = LocalExecutorBuilder::new(Placement::Fixed(cpu));
    match builder.io_memory(IO_MEMORY_BYTES).preempt_timer(PREEMPT).make() {
        Ok(executor) => executor.run(async {
            let Some(main) = main.lock().expect("no holder panics").take() else { return };
            keep_nudging(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
            _ = started.send(Ok(()));
            main().await;
        }),
        Err(error) => {
            let remedy = "try a higher `ulimit -l`";
            _ = started.send(Err(anyhow!("cannot start io_uring on CPU {cpu}: {error}; {remedy}")));
        }
    }
}

/// If the thread is kept off its CPU for `PREEMPT` just before a round of tasks, glommio 0.9 skips
/// the round and goes to sleep with them ready. A timer cannot end that sleep, since the task that
/// would set it may be among them, so another thread does.
fn keep_nudging(core: Waker) {
    let nudge = move || {
        loop {
            thread::sleep(NUDGE);
            core.wake_by_ref();
        }
    };
    thread::Builder::new().name("nudge".into()).spawn(nudge).expect("a thread can be started");
}

/// Runs a task to its end on this core.
pub fn detach(task: impl Future<Output = ()> + 'static) {
    glommio::spawn_local(task).detach();
}
