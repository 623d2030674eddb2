//! The commands that a log takes.

use std::sync::Arc;

use hongbao_types::{
    Amendment, Amount, Claim, Ending, Id, LogId, NewReturn, NewSaleAmendment, OrderFilter,
    OrderState, Paging, Pool, Purchase, Terms, Token, UserId,
};

use crate::format::Finish;

#[derive(Clone, Debug, PartialEq)]
pub struct LogRequest {
    pub log: LogId,
    pub command: Command,
}

/// A command may be decided again after a failed commit, so each must be idempotent.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Claim(Claim),
    Peek(Claim),
    Purchase(Purchase),
    Sale(SaleCommand),
    /// Closes what has expired, and lapses the holds that have run out.
    Sweep,
    Status,
    Shares {
        after: u32,
        limit: usize,
    },
    /// The share at this position, if any daemon has given it out.
    Share(u32),
    SharesOf(UserId),
    Close(Ending),
    /// Closes a campaign whose parts have given out `count` shares, unless a top-up has added more.
    Finish {
        count: u64,
    },
    /// Sent to part 0. The reply is its status, or the refusal.
    Amend(Box<Amendment>),
    /// Sent to the other parts, with the terms of one that is ahead of them.
    Adopt(Arc<Terms>),
    /// The cursor is the number of the last amendment seen.
    Amendments(Paging<u32>),
    Freeze(bool),
    /// Gives half of this part's budget to part `to`. It does nothing unless `seen` is the number
    /// of shares given to that part so far, so a repeat gives nothing more.
    Give {
        to: u8,
        seen: u64,
    },
    /// `given` is the running total that part `from` has given this part. Takes what is new in it,
    /// once this part has as many `amendments` as the giver had.
    Take {
        from: u8,
        given: Box<Pool>,
        amendments: u32,
    },
    /// Returns a campaign's unclaimed money. Sent to part 0, once every part has closed.
    Refund(Amount, Option<Box<Finish>>),
}

/// What callers can ask of a sale besides a purchase. All but the last get a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SaleCommand {
    Show,
    Status,
    Cancel,
    /// The cursor is the number of the last order seen.
    Orders(OrderFilter, Paging<u32>),
    Order(u32),
    ChangeOrder(u32, OrderChange),
    /// `key` is the digest of the idempotency key.
    Return {
        order: u32,
        key: u64,
        request: Box<NewReturn>,
    },
    Amend(Box<AmendSale>),
    /// Cancels these users' held orders.
    ReleaseHolds(Arc<[UserId]>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AmendSale {
    /// The digest of the idempotency key.
    pub key: u64,
    pub key_name: String,
    pub changes: NewSaleAmendment,
    /// The most orders that the configured memory can hold.
    pub stock_max: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderChange {
    /// Marks the held stock as sold.
    Confirm,
    /// Keeps the hold for at least this long from now; by default, the sale's `hold_secs`.
    Extend { hold_secs: Option<u32> },
    /// Returns the stock, even after a confirm, unless the order is in another state than this.
    Cancel { if_state: Option<OrderState> },
}

impl LogRequest {
    pub fn claim(envelope: Id, claim: Claim) -> Self {
        Self { log: envelope.log_of(&claim.user), command: Command::Claim(claim) }
    }

    pub fn peek(envelope: Id, claim: Claim) -> Self {
        Self { log: envelope.log_of(&claim.user), command: Command::Peek(claim) }
    }

    pub fn purchase(sale: Id, purchase: Purchase) -> Self {
        Self { log: sale.log(0), command: Command::Purchase(purchase) }
    }

    /// The token that this request shows, and the id that it must belong to.
    pub fn token(&self) -> Option<(Id, Token)> {
        match &self.command {
            Command::Claim(claim) | Command::Peek(claim) => Some((self.log.id(), claim.token)),
            Command::Purchase(purchase) => Some((self.log.id(), purchase.token)),
            _ => None,
        }
    }
}

impl Command {
    /// The user who wants a share or some stock.
    pub fn claimant(&self) -> Option<&UserId> {
        match self {
            Self::Claim(claim) | Self::Peek(claim) => Some(&claim.user),
            Self::Purchase(purchase) => Some(&purchase.user),
            _ => None,
        }
    }
}
