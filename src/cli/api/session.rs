//! Reaches the daemon, and says what to do when it refuses.

use std::time::Duration;

use anyhow::{Result, anyhow};
use hongbao_client::{Client, Error, Options};
use hongbao_types::{Code, List};
use serde::Serialize;
use serde_json::json;

use super::{money::Money, output};
use crate::config::Config;

pub struct Session {
    pub client: Client,
    pub money: Money,
    json: bool,
}

impl Session {
    pub async fn open(config: &Config, json: bool) -> Result<Self> {
        let (key, tls) = (config.api_key()?.expose(), config.tls.client()?);
        let client = |retries| {
            let connect_timeout = Duration::from_secs(10);
            let options =
                Options { retries, connect_timeout, tls: tls.clone(), ..Options::default() };
            Client::with_options([&config.binary], key, options)
        };
        // Asked once, so that nobody waits for retries to learn that the daemon is not there.
        let currency = client(false).currency().await.map_err(|error| match error.code {
            // The command itself has not been sent, and the fault is not in its arguments.
            Code::Unknown | Code::InvalidRequest => Error { code: Code::Busy, ..error },
            _ => error,
        })?;
        Ok(Self { client: client(true), money: Money(currency), json })
    }

    /// Prints the value for programs, or the text for people.
    pub fn print(&self, value: &impl Serialize, text: impl Into<String>) -> Result<()> {
        if self.json { output::print_json(value) } else { output::print(&text.into()) }
    }

    /// The same for part of a list, which people get as a table.
    pub fn print_list<T: Serialize, const N: usize>(
        &self,
        list: &List<T>,
        headings: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        let next = list.next.as_deref().map(output::escape);
        self.print(list, output::list(headings, list.items.iter().map(row), next.as_deref()))
    }
}

/// Adds the remedy to a refusal. Programs also get it as JSON, on standard output.
pub fn explain(error: anyhow::Error, json: bool) -> anyhow::Error {
    let Some(error) = error.downcast_ref::<Error>() else { return error };
    if json {
        let Error { code, detail, idempotency_key: key, .. } = error;
        _ = output::print_json(&json!({"code": code, "detail": detail, "key": key}));
    }
    let [cause, remedy] = [error.to_string(), remedy(error)].map(|text| output::escape(&text));
    anyhow!("{cause}\n{remedy}")
}

fn remedy(error: &Error) -> String {
    let wait_secs = error.retry_after_secs.max(1);
    let remedy = match error.code {
        Code::Unknown if let Some(key) = &error.idempotency_key => {
            return format!("It may have happened. Run it again with --key '{key}' to find out.");
        }
        Code::PaymentUsed if let Some(id) = error.envelope => {
            return format!("See `hongbao show {id}`.");
        }
        Code::AllHeld | Code::NotStarted | Code::RateLimited | Code::Paused => {
            return format!("Try again in {wait_secs} s.");
        }
        Code::Unknown => "It may have happened. Running it again is safe.",
        Code::Busy => {
            "Nothing was done. Check that the daemon is running at HONGBAO_BINARY, and try again; \
             `hongbao dev` starts one."
        }
        Code::InvalidRequest
        | Code::TooLarge
        | Code::MethodNotAllowed
        | Code::UnsupportedCharset => "Nothing was done. See --help.",
        Code::Unauthorized => "Check HONGBAO_API_KEY and, with TLS, HONGBAO_TLS_CA_FILE.",
        Code::Forbidden => "Set HONGBAO_API_KEY to a key that has the scope.",
        Code::BadToken => "Check --token, or leave it out to have it looked up.",
        Code::NotInvited => "Check the user and --group against `hongbao show`.",
        Code::WrongPassphrase => "Give the right one with --passphrase.",
        Code::Blocked | Code::Frozen => "An operator can lift this.",
        Code::NotFound => "Check the id, and that HONGBAO_BINARY names the right deployment.",
        Code::Missed => "If the campaign allows more attempts, try the next with --attempt.",
        Code::InsufficientFunds => "Those are minor units. Add money with `hongbao deposit`.",
        Code::IdempotencyConflict => "Give this request a --key of its own.",
        Code::SoldOut
        | Code::Expired
        | Code::Cancelled
        | Code::LimitReached
        | Code::PaymentUsed => "Nothing was done, and repeating it will not help.",
    };
    remedy.into()
}
