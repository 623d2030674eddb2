//! Flash sales: their terms, their orders and their events.

pub mod amendment;
pub mod event;
pub mod order;
pub mod terms;
