//! Runs the real binary against real servers.
//!
//! ```text
//! let daemon = Daemon::start();                    // a fresh database, migrated, and `hongbao serve` on it
//! let envelope = daemon.fund_and_send(json!({"total": 100, "count": 3}));
//! let share = daemon.claim(&envelope, "bob").expect(201);
//! daemon.await_balance("bob", share.int("amount"));
//! ```
//!
//! [`Setup`] changes settings and runs other commands. Tests share one MySQL; a test that kills or reconfigures
//! it starts a [`PrivateMysql`].

mod api;
mod coupons;
mod daemon;
mod database;
mod envelopes;
mod guide;
mod proxy;
mod python;
mod raw;
mod sales;
mod scratch;
mod setup;
mod wait;

pub use api::{Api, Fields, Reply, encode, fresh_key};
pub use daemon::Daemon;
pub use database::{Database, PrivateMysql, Session};
pub use envelopes::{amounts, movements};
pub use guide::code_blocks;
pub use proxy::{CommitFault, PAGE_COMMIT, Proxy, Trap};
pub use python::python;
pub use raw::{RawConnection, request_head};
pub use rustix::process::Signal;
pub use sales::{order_path, sale_path};
pub use scratch::scratch_dir;
pub use serde_json::{Value, json};
pub use setup::{API_KEY, Finished, SECRET, Setup, hongbao, run};
pub use wait::{PATIENCE, at_once, eventually, eventually_eq, eventually_some};
