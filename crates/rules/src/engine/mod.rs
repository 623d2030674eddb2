//! Decides requests in memory, with no I/O and no clock of its own.
//!
//! A [`Shard`] is all the logs that one core owns. Each log has a queue and a [`Machine`], which
//! knows the rules of an envelope, a bundle of them, or a sale. Requests go in through `handle_*`;
//! replies, and jobs for the database, come out of `poll`.

pub(crate) mod cache;
mod command;
mod job;
mod job_queue;
mod log;
pub(crate) mod machine;
pub(crate) mod pace;
mod replay;
mod shard;
mod speed;
pub(crate) mod table;

pub use self::cache::CacheBudget;
pub use self::command::{AmendSale, Command, LogRequest, OrderChange, SaleCommand};
pub use self::job::{
    CommitOutcome, Fetch, Job, Lane, Now, Outage, PageWrite, Report, Stamp, Stored, Ticket,
};
pub use self::log::TERMS_SPREAD;
pub use self::replay::Replay;
pub use self::shard::{Output, Shard};

/// What one claim costs in memory, at most, for a user id of ordinary length.
pub const CLAIM_BYTES: u64 = 100;
