//! Starts a core on a single-threaded tokio runtime of its own.

use std::{sync::mpsc, thread};

use anyhow::{Context, Result};
use tokio::runtime::{Builder, LocalOptions};

use super::{IS_ON_EPOLL, pin};

pub fn spawn(
    name: &str,
    cpu: Option<usize>,
    main: impl AsyncFnOnce() + Send + 'static,
) -> Result<()> {
    let (started, outcome) = mpsc::channel();
    thread::Builder::new().name(name.into()).spawn(move || {
        pin(cpu);
        IS_ON_EPOLL.set(true);
        match Builder::new_current_thread().enable_all().build_local(LocalOptions::default()) {
            Ok(runtime) => {
                _ = started.send(Ok(()));
                // As a task, it waits its turn behind the ready connections, and so gets their
                // requests in one batch.
                _ = runtime.block_on(runtime.spawn_local(async { main().await }));
            }
            Err(error) => _ = started.send(Err(error)),
        }
    })?;
    outcome.recv()?.context("cannot start epoll")
}
