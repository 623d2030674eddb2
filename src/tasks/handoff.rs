//! Starts a task on the calling thread, and moves it to tokio only when it is first woken.
//!
//! A core can then write a commit to the database's socket itself. No other thread wakes until the
//! database answers.

use std::{
    sync::{Arc, Mutex},
    task::{Context, Wake},
};

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;

struct Handoff {
    runtime: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` during the first poll, and once tokio has the task.
    task: Option<BoxFuture<'static, ()>>,
    is_woken: bool,
}

pub fn start_here(runtime: &Handle, mut task: BoxFuture<'static, ()>) {
    let _context = runtime.enter();
    let handoff = Arc::new(Handoff { runtime: runtime.clone(), state: Mutex::default() });
    if task.as_mut().poll(&mut Context::from_waker(&handoff.clone().into())).is_pending() {
        handoff.change(|state| state.task = Some(task));
    }
}

impl Handoff {
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().expect("no holder panics");
        change(&mut state);
        if state.is_woken
            && let Some(task) = state.task.take()
        {
            drop(state);
            self.runtime.spawn(task);
        }
    }
}

impl Wake for Handoff {
    fn wake(self: Arc<Self>) {
        self.change(|state| state.is_woken = true);
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread, time::Duration};

    use super::*;

    #[test]
    fn a_task_begins_here_and_ends_on_the_runtime_whenever_it_is_woken() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let woken_during_the_poll = Box::pin(futures_lite::future::yield_now());
        let woken_later = Box::pin(async { tokio::time::sleep(Duration::from_millis(50)).await });
        for wait in [woken_during_the_poll as BoxFuture<()>, woken_later] {
            let (sender, threads) = mpsc::channel();
            let task = async move {
                sender.send(thread::current().id()).unwrap();
                wait.await;
                sender.send(thread::current().id()).unwrap();
            };
            start_here(runtime.handle(), Box::pin(task));
            let are_here = Vec::from_iter(threads.iter().map(|id| id == thread::current().id()));
            assert_eq!(are_here, [true, false]);
        }
    }
}
