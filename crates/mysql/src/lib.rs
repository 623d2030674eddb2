//! All the SQL, in the subset that MySQL 8 and MariaDB 10.6 share. `sql::Dialect` has what OceanBase
//! needs in another form.

pub mod admin;
mod amendment;
pub mod archive;
pub mod audit;
pub mod commit;
pub mod coupon;
mod database;
mod dial;
pub mod feed;
mod fitness;
pub mod holders;
mod hosts;
pub mod inbox;
pub mod ledger;
pub mod load;
mod migrations;
pub mod outbox;
pub mod partitions;
pub mod payout;
pub mod placement;
pub mod purge;
pub mod replica;
mod results;
pub mod schema;
pub mod search;
mod space;
mod sql;
pub mod statement;
pub mod storage;
pub mod summary;
pub mod wallet;
pub mod webhook;

pub use hongbao_rules::workflows::Failure;

pub use crate::database::{Database, TIMEOUT};
pub use crate::hosts::{Transport, is_loopback};
pub use crate::migrations::Watch;
