//! Opens connections to one server, and never drops one in the middle of its handshake.
//!
//! A server counts each broken handshake against the client's host, and after
//! `max_connect_errors` of them it blocks the host until an administrator steps in. So an attempt
//! goes on after its caller gives up, and while a server is stalled, new attempts become rare.

use std::{
    pin::pin,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use mysql_async::{Conn, Opts};
use tokio::time::timeout;

/// The first pause between attempts on a stalled server. It doubles with every four that still wait,
/// so a day's stall leaves about 60. Attempts never stop, because the name may move to another server.
const PAUSE: Duration = Duration::from_millis(250);
/// How often an overdue attempt checks whether a later one has succeeded.
const REVIEW_EVERY: Duration = Duration::from_secs(10);
const ACCESS_DENIED: u16 = 1045;
/// See [`log_in`]. A right password is refused this many times in a row once in 4 billion logins.
const LOGINS_MAX: u32 = 4;

pub struct Dialer {
    pub opts: Opts,
    stall: Mutex<Option<Stall>>,
}

/// Lasts from when an attempt is overdue until the server answers one.
struct Stall {
    /// The attempts that began during the stall, and have not ended.
    waiting: u32,
    last_attempt: Instant,
}

impl Dialer {
    pub fn new(opts: Opts) -> Arc<Self> {
        Arc::new(Self { opts, stall: Mutex::default() })
    }

    /// `None` if the server is stalled. The caller may give up at any time, and should after `patience`.
    pub async fn dial(self: &Arc<Self>, patience: Duration) -> Option<mysql_async::Result<Conn>> {
        if let Some(stall) = &mut *self.stall() {
            if stall.last_attempt.elapsed() < PAUSE.mul_f64((f64::from(stall.waiting) / 4.0).exp2())
            {
                return None;
            }
            *stall = Stall { waiting: stall.waiting + 1, last_attempt: Instant::now() };
        }
        tokio::spawn(self.clone().attempt(patience)).await.ok()?
    }

    async fn attempt(self: Arc<Self>, patience: Duration) -> Option<mysql_async::Result<Conn>> {
        let (mut handshake, start) = (pin!(log_in(&self.opts)), Instant::now());
        if let Ok(result) = timeout(patience, &mut handshake).await {
            *self.stall() = None;
            return Some(result);
        }
        self.stall().get_or_insert(Stall { waiting: 0, last_attempt: start });
        loop {
            let result = timeout(REVIEW_EVERY, &mut handshake).await;
            let mut stall = self.stall();
            match (&result, &mut *stall) {
                (Err(_), Some(_)) => continue,
                (Ok(Err(_)), Some(stall)) => stall.waiting = stall.waiting.saturating_sub(1),
                // Either this attempt got through, or a later one did and this one leads nowhere.
                _ => *stall = None,
            }
            return result.ok();
        }
    }

    fn stall(&self) -> MutexGuard<'_, Option<Stall>> {
        self.stall.lock().expect("no holder panics")
    }
}

/// mysql_async drops the last byte of the server's challenge if it is zero. The challenges of
/// MariaDB's ed25519 and PARSEC logins are random bytes, so one login in 256 fails with the right password.
async fn log_in(opts: &Opts) -> mysql_async::Result<Conn> {
    for _ in 1..LOGINS_MAX {
        match Conn::new(opts.clone()).await {
            Err(mysql_async::Error::Server(error)) if error.code == ACCESS_DENIED => {}
            result => return result,
        }
    }
    Conn::new(opts.clone()).await
}
