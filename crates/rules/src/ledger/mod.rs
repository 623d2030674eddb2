//! The ledger's rules: rows and requests in, postings and answers out.
//!
//! ```text
//! requests ─ decide ─┐             ┌─► the feed, the statement
//!                    ├─► postings ─┤
//! pages ──── settle ─┘             └─► the inbox ─ fold ─► rows of entries and wallets
//! ```
//!
//! The caller locks and reads the rows that a [`ReadSet`] names, calls [`decide`] or [`settle`], and
//! writes the [`Postings`]. Transactions that name different rows run side by side.

mod amendment;
pub(crate) mod batch;
mod boundary;
mod counters;
mod crowding;
mod inbox;
mod mark;
mod posted;
mod renumber;
mod request;
pub(crate) mod rows;
mod settle;

pub use self::amendment::{
    Accepted, AmendRequest, AmendmentRow, LastAmendment, finish_amendments, top_up_entry,
};
pub use self::batch::{Decided, Policy, decide};
pub use self::boundary::{Boundary, Retention, date_of};
pub use self::counters::{Counters, Writer};
pub use self::crowding::Crowding;
pub use self::inbox::{Fold, InboxKey, InboxRow, Note, NoteKind, Waiting};
pub use self::mark::{Mark, Marked};
pub use self::posted::{Posted, PostedRow};
pub use self::renumber::{Renumbered, Renumbering, renumber};
pub use self::request::{Action, CouponAction, LedgerRequest};
pub use self::rows::{Postings, ReadSet, Rows, StoredRequest};
pub use self::settle::{events_of, settle};
pub use crate::coupon::{CouponPostings, CouponReadSet, CouponRows, Unposted, expire};
pub use crate::envelope::caps::DailySends;
pub use crate::envelope::send::funding;
pub use crate::wallet::DEPOSITED_MAX;
