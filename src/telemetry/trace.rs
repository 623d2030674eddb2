//! Request ids, and a log line for each request that an operator may want to trace.
//!
//! A line holds nothing from a body, a query string or any other header, since secrets travel there.

use std::{
    fmt,
    net::SocketAddr,
    sync::{LazyLock, mpsc},
    thread,
};

use hongbao_types::{Code, Operation};
use http::{HeaderMap, HeaderName, HeaderValue};

const HEADER: HeaderName = HeaderName::from_static("x-request-id");
const ID_BYTES_MAX: usize = 128;
/// The bound is for each refusal code, so that a flood of one does not hide another.
const FAILURES_PER_SEC: u8 = 5;
const CHANGES_PER_SEC: u8 = 100;
/// Lines are dropped once this many wait for standard error.
const QUEUED_MAX: usize = 1_024;

/// A thread of its own writes the lines, so that a core never waits for whatever reads the log.
static WRITER: LazyLock<mpsc::SyncSender<Line>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::sync_channel(QUEUED_MAX);
    let write = move || lines.into_iter().for_each(Line::write);
    thread::Builder::new().name("trace".into()).spawn(write).expect("a thread starts");
    sender
});

/// Starts the writer now. Started later, by a core, it would inherit that core's CPU affinity.
pub fn start() {
    LazyLock::force(&WRITER);
}

#[derive(Clone)]
pub enum RequestId {
    Http(HeaderValue),
    /// The client's end of a binary connection, and the frame's id.
    Frame(SocketAddr, u32),
}

impl RequestId {
    /// The caller's own if it is short and plain, and otherwise a new one.
    pub fn of_http(headers: &HeaderMap) -> Self {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:/+=@".contains(byte);
        let given = headers.get(HEADER).filter(|id| {
            (1..=ID_BYTES_MAX).contains(&id.len()) && id.as_bytes().iter().all(is_plain)
        });
        let fresh = || format!("{:016x}", rand::random::<u64>()).try_into().expect("it is ASCII");
        Self::Http(given.cloned().unwrap_or_else(fresh))
    }

    pub fn echo(self, headers: &mut HeaderMap) {
        if let Self::Http(id) = self {
            headers.insert(HEADER, id);
        }
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(id) => f.write_str(id.to_str().expect("it is ASCII")),
            Self::Frame(client, id) => write!(f, "{client}#{id}"),
        }
    }
}

/// What an operator asked to change, and with which key.
pub struct OperatorChange {
    key_name: String,
    path: String,
}

impl OperatorChange {
    /// `None` unless the call changes something. The call must have been read without fault, so that
    /// its path holds only names and ids.
    pub fn of(operation: Operation, key_name: &str, target: &str) -> Option<Box<Self>> {
        let path = target.split('?').next().unwrap_or_default().trim_end_matches('/');
        let change = || Box::new(Self { key_name: key_name.into(), path: path.into() });
        matches!(operation, Operation::Admin | Operation::Amend).then(change)
    }
}

pub struct Line {
    pub id: RequestId,
    pub operation: Operation,
    /// `None` for success.
    pub code: Option<Code>,
    pub took_us: u32,
    pub change: Option<Box<OperatorChange>>,
}

impl Line {
    fn write(self) {
        let (request_id, operation) = (self.id, self.operation.name());
        let (code, took_ms) = (self.code.map_or("ok", Code::name), self.took_us / 1_000);
        match self.change.map(|change| *change) {
            Some(OperatorChange { key_name, path }) => {
                tracing::info!(%request_id, operation, code, took_ms, key_name, path, "an operator's call");
            }
            None => tracing::warn!(%request_id, operation, code, took_ms, "a request failed"),
        }
    }
}

/// Picks the requests that get a line, and bounds their rate.
#[derive(Default)]
pub struct Tracer {
    second: u32,
    changes: u8,
    /// By the code's number.
    failures: [u8; Code::ALL.len() + 1],
}

impl Tracer {
    /// `line` is called only if there is to be one.
    pub fn trace(
        &mut self,
        operation: Operation,
        code: Option<Code>,
        now_us: u32,
        line: impl FnOnce() -> Line,
    ) {
        use Code::*;
        let failure = code.filter(|code| {
            matches!(code, Unknown | Busy | Unauthorized | Forbidden | IdempotencyConflict)
        });
        if failure.is_none() && operation != Operation::Admin {
            return;
        }
        let second = now_us / 1_000_000;
        if second != self.second {
            *self = Self { second, ..Self::default() };
        }
        let (written, allowed) = match failure {
            Some(code) => (&mut self.failures[code as usize], FAILURES_PER_SEC),
            None => (&mut self.changes, CHANGES_PER_SEC),
        };
        if *written < allowed {
            *written += 1;
            let _ = WRITER.try_send(line());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_code_has_its_own_allowance_every_second() {
        let mut tracer = Tracer::default();
        let mut lines = |operation, code, now_us| {
            let mut lines = 0;
            for _ in 0..1_000 {
                tracer.trace(operation, code, now_us, || {
                    lines += 1;
                    let id = RequestId::of_http(&HeaderMap::new());
                    Line { id, operation, code, took_us: 0, change: None }
                });
            }
            lines
        };
        assert_eq!(lines(Operation::Claim, None, 0), 0);
        assert_eq!(lines(Operation::Claim, Some(Code::SoldOut), 0), 0);
        assert_eq!(lines(Operation::Claim, Some(Code::Busy), 0), 5);
        assert_eq!(lines(Operation::Send, Some(Code::Busy), 999_999), 0);
        assert_eq!(lines(Operation::Claim, Some(Code::Unknown), 999_999), 5);
        assert_eq!(lines(Operation::Admin, None, 999_999), 100);
        assert_eq!(lines(Operation::Claim, Some(Code::Busy), 1_000_000), 5);
    }
}
