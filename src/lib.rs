//! hongbao hands out a limited thing to a crowd, and answers only once MySQL has the result.

#[cfg(feature = "server")]
pub mod sandbox;
