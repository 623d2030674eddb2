//! The stored format. What a release has written with these types, every later one must read.

mod block;
mod entry;
mod keys;
mod page;
mod sale;
mod view;

pub use self::block::{Block, Packer, SLOTS, Slot, slot_of};
pub(crate) use self::entry::coupon_number;
pub use self::entry::{Entry, EntryKey, Event, Finished, refund_position};
pub use self::keys::{Keyring, LotteryKey, Mac};
pub use self::page::{
    BadPage, Claims, Finish, NewLog, Page, Record, Refund, Repaid, Row, RowState, Version, Won,
};
pub use self::sale::{Holds, Moved, Placed, Returned, SaleEvent, Steps};
pub use self::view::{Envelopes, Sent};
