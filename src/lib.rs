//! hongbao hands out a limited thing to a crowd, and answers only once MySQL has the result.

pub mod client;
pub mod domain;
pub mod wire;

#[cfg(feature = "server")]
pub mod engine;
#[cfg(feature = "server")]
pub mod ledger;
#[cfg(feature = "server")]
pub mod sandbox;
