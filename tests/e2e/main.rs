//! Tests through the real binary, a module per topic. They are one program so that they share one MySQL.

#[path = "../support/mod.rs"]
pub mod support;

mod resettling;
mod sale_recovery;
mod sale_start;
mod sales;
mod sandbox;
