//! HTTP and JSON, tersely.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use http::HeaderMap;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::Agent;

use super::PATIENCE;
use super::wait::until_ok;

/// A client of one port. As a real client would, it repeats a request that got `busy`, `unknown` or no answer.
#[derive(Clone)]
pub struct Api {
    /// As `host:port`.
    pub address: String,
    key: Option<String>,
    retries: bool,
    agent: Agent,
}

impl Api {
    pub fn new(address: &str, key: &str) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(PATIENCE));
        Self {
            address: address.into(),
            key: Some(key.into()),
            retries: true,
            agent: config.build().into(),
        }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self.clone() }
    }

    pub fn without_key(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    /// A client that returns the first answer, whatever it is.
    pub fn once(&self) -> Self {
        Self { retries: false, ..self.clone() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &[], b"")
    }

    /// A `null` body is sent as none.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.request("POST", path, &[], body.as_bytes())
    }

    /// With this `Idempotency-Key`.
    #[track_caller]
    pub fn post_keyed(&self, path: &str, key: &str, body: Value) -> Reply {
        self.request("POST", path, &[("Idempotency-Key", key)], body.to_string().as_bytes())
    }

    /// With a new `Idempotency-Key`.
    #[track_caller]
    pub fn create(&self, path: &str, body: Value) -> Reply {
        self.post_keyed(path, &fresh_key(), body)
    }

    /// Every item of a list, following `next` until it is null or a page is empty.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        let mut page = self.get(path).expect(200);
        loop {
            items.extend_from_slice(page.array("items"));
            let Some(next) = page["next"].as_str().filter(|_| !page.array("items").is_empty())
            else {
                return items;
            };
            page = self.get(&format!("{path}{separator}cursor={}", encode(next))).expect(200);
        }
    }

    #[track_caller]
    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Reply {
        if !self.retries {
            return self.try_request(method, path, headers, body).unwrap();
        }
        until_ok(|| match self.try_request(method, path, headers, body) {
            Ok(reply) if !reply.is_transient() => Ok(reply),
            other => Err(format!("{method} {path} still gives {other:?}")),
        })
    }

    /// One attempt. The body is JSON unless `headers` say otherwise.
    pub fn try_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let mut request =
            http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        if !body.is_empty()
            && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("Content-Type"))
        {
            request = request.header("Content-Type", "application/json");
        }
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = if method == "GET" {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        };
        let (head, mut body) = response?.into_parts();
        Ok(Reply::new(head.status.as_u16(), head.headers, body.read_to_string()?))
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the text is JSON.
    pub body: Value,
}

impl Reply {
    pub fn new(status: u16, headers: HeaderMap, text: String) -> Self {
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The problem's `code`, or "" for a success.
    pub fn code(&self) -> &str {
        self.body["code"].as_str().unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.code(), "busy" | "unknown")
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.body
    }

    /// Asserts 200 or 201, since a retried claim may read as a repeat, and returns the body.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 201), "{self:?}");
        self.body
    }

    /// Asserts a problem with this status and code, and returns it.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.code()), (status, code), "{}", self.text);
        self.body
    }

    /// Asserts `invalid_request` with a `detail` that mentions `cause`.
    #[track_caller]
    pub fn invalid(self, cause: &str) {
        let problem = self.refused(400, "invalid_request");
        assert!(problem.text("detail").contains(cause), "expected {cause:?} in {problem}");
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.status, self.text)
    }
}

/// Fields of a JSON object that must be there, with the right type.
pub trait Fields {
    fn int(&self, name: &str) -> i64;
    fn text(&self, name: &str) -> &str;
    fn array(&self, name: &str) -> &[Value];
    /// A copy with the fields of `changes` added or replaced.
    fn with(&self, changes: Value) -> Value;
}

impl Fields for Value {
    #[track_caller]
    fn int(&self, name: &str) -> i64 {
        required(self[name].as_i64(), name, self)
    }

    #[track_caller]
    fn text(&self, name: &str) -> &str {
        required(self[name].as_str(), name, self)
    }

    #[track_caller]
    fn array(&self, name: &str) -> &[Value] {
        required(self[name].as_array().map(Vec::as_slice), name, self)
    }

    fn with(&self, changes: Value) -> Value {
        let fields =
            [self, &changes].into_iter().flat_map(|object| object.as_object().unwrap().clone());
        Value::Object(fields.collect())
    }
}

#[track_caller]
fn required<T>(field: Option<T>, name: &str, object: &Value) -> T {
    let Some(field) = field else { panic!("`{name}` is missing or of another type in {object}") };
    field
}

/// For a path segment or a query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// An idempotency key that no other call has returned.
pub fn fresh_key() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("key-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
