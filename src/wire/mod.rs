//! Two codecs over one set of requests and replies.
//!
//! [`route`] lists the API, [`call`] reads a method, a target and JSON, and [`answer`] writes the
//! JSON back. [`frame`] is the binary protocol: fixed layouts for the hot operations, and those same
//! calls for all the rest.

pub mod answer;
pub mod call;
mod feed;
pub mod frame;
pub mod json;
#[cfg(feature = "server")]
pub mod openapi;
mod plan;
pub mod route;
pub mod sale;

/// Bounds the memory that one frame or body can take. It fits 2,000 recipients or 1,000 claims.
pub const REQUEST_BYTES_MAX: usize = 1 << 20;
