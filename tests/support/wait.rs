//! Waiting and racing, without guessing how fast the machine is.

use std::fmt::Debug;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Polls until `attempt` succeeds, and panics with its last complaint if it never does.
#[track_caller]
pub(super) fn until_ok<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(complaint) => assert!(Instant::now() < deadline, "after {PATIENCE:?}, {complaint}"),
        }
        thread::sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn eventually_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    until_ok(|| probe().ok_or_else(|| format!("still waiting for: {what}")))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn eventually_eq<T: PartialEq<U> + Debug, U: Debug>(mut read: impl FnMut() -> T, expected: U) {
    until_ok(|| match read() {
        found if found == expected => Ok(()),
        found => Err(format!("expected {expected:?} but found {found:?}")),
    });
}

/// Runs `task(0)` to `task(count - 1)` on threads that start together, and returns their results in order.
pub fn at_once<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count);
    let run = |index| {
        start.wait();
        task(index)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a racing task panicked")).collect()
    })
}
