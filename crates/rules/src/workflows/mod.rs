//! The steps that take several transactions or several logs.
//!
//! They reach the world only through the traits in `host` and `storage`. The daemon runs them on
//! MySQL, and the simulator on its model. A crash can come at any `await`, so every step leaves
//! the databases in a state from which any daemon can finish the work.

#![expect(async_fn_in_trait, reason = "the daemon's futures are `Send`, and the simulator's not")]

pub mod amend;
pub mod campaign;
pub mod checkout;
pub mod expiry;
mod failure;
pub mod fold;
mod host;
mod ledger;
mod placement;
pub mod send;
mod storage;

pub use self::{
    failure::Failure,
    host::{Clock, Host, Logs},
    ledger::Ledger,
    placement::Placer,
    storage::{Decision, InboxStorage, LedgerStorage, SetDirectory, SetStorage},
};
