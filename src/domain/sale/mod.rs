//! Flash sales: their terms, their orders, and what their pages and events say.

mod order;
mod record;
mod terms;

pub use order::{
    Amendment, Hold, OrderFilter, OrderId, OrderState, OrderView, Purchase, SaleCommand,
};
pub use record::{Holds, Moved, Placed, SaleEvent, SaleEventView, Step, Steps};
pub use terms::{NewSale, SaleState, SaleStatus, SaleTerms, SaleView};
