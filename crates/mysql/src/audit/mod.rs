//! The audit's reads. Each takes a bounded chunk of one table, and none writes.

pub mod amendment;
pub mod coupon;
pub mod ledger;
pub mod set;
pub mod users;
