//! Starts a core on glommio.

use std::{
    future::poll_fn,
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
    task::{Poll, Waker},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use glommio::LocalExecutorBuilder;
use rustix::{
    io_uring::{
        IoringEnterFlags, IoringRegisterOp, io_uring_enter, io_uring_params, io_uring_probe,
        io_uring_register, io_uring_setup,
    },
    process::{Resource, getrlimit},
};

use super::pin;

/// Only files use registered buffers, and glommio's default for them exceeds a usual memlock limit.
const IO_MEMORY_BYTES: usize = 64 << 10;
/// The longest that a busy core goes without looking at its sockets and its mailbox.
const PREEMPT: Duration = Duration::from_millis(20);
/// The longest that a core can sleep on work that is ready, if nothing else wakes it. See [`keep_nudging`].
const NUDGE: Duration = Duration::from_millis(200);
const START_PATIENCE: Duration = Duration::from_secs(1);
const STARTS_MAX: usize = 30;

/// Finds what would make glommio panic, and says what to do about it.
pub fn probe() -> Result<()> {
    try_each_call().map_err(|cause| {
        anyhow!(
            "io_uring is not available ({cause}); it needs Linux 5.8 or later, sysctl \
             kernel.io_uring_disabled=0, and a seccomp profile that allows it"
        )
    })?;
    ensure!(
        getrlimit(Resource::Memlock).current.is_none_or(|bytes| bytes >= 512 << 10),
        "io_uring needs 512 KiB of locked memory; raise `ulimit -l`, or LimitMEMLOCK under systemd"
    );
    Ok(())
}

fn try_each_call() -> rustix::io::Result<u32> {
    let (mut params, mut operations) = (io_uring_params::default(), io_uring_probe::default());
    // SAFETY: the parameters name no descriptor or memory, the probe asks for no operations after
    // its header, and nothing is submitted.
    unsafe {
        let ring = io_uring_setup(1, &mut params)?;
        let header = (&raw mut operations).cast();
        io_uring_register(&ring, IoringRegisterOp::RegisterProbe, header, 0)?;
        io_uring_enter(&ring, 0, 0, IoringEnterFlags::empty())
    }
}

/// Gives `main` back if it cannot be started.
///
/// An executor can oversleep (see [`keep_nudging`]) even before its first task, when there is no
/// waker to nudge it with. One that does is abandoned for another.
pub fn spawn<Main>(name: &str, cpu: Option<usize>, main: Main) -> Result<(), (Main, anyhow::Error)>
where
    Main: AsyncFnOnce() + Send + 'static,
{
    let main = Arc::new(Mutex::new(Some(main)));
    let (started, outcome) = mpsc::channel();
    let attempt = || {
        let (main, started) = (main.clone(), started.clone());
        let thread = thread::Builder::new().name(name.into());
        match thread.spawn(move || execute(cpu, &main, &started)) {
            Ok(_) => outcome.recv_timeout(START_PATIENCE).ok(),
            Err(error) => Some(Err(error.into())),
        }
    };
    let outcome = (0..STARTS_MAX).find_map(|_| attempt());
    let Some(main) = main.lock().expect("no holder panics").take() else { return Ok(()) };
    Err((main, outcome.and_then(Result::err).unwrap_or_else(|| anyhow!("io_uring did not start"))))
}

/// Runs `main`, unless another executor has taken it.
fn execute(
    cpu: Option<usize>,
    main: &Mutex<Option<impl AsyncFnOnce()>>,
    started: &Sender<Result<()>>,
) {
    pin(cpu);
    match LocalExecutorBuilder::default().io_memory(IO_MEMORY_BYTES).preempt_timer(PREEMPT).make() {
        Ok(executor) => executor.run(async {
            let Some(main) = main.lock().expect("no holder panics").take() else { return };
            keep_nudging(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
            _ = started.send(Ok(()));
            main().await;
        }),
        Err(error) => {
            let remedy = "try a higher `ulimit -l`";
            _ = started.send(Err(anyhow!("io_uring did not start: {error}; {remedy}")));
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
