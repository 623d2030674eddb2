//! The few kinds into which metrics and logs sort requests.

use super::{Action, AdminQuery, Class, Command, Query, Request, SaleCommand};

macro_rules! operations {
    ($($(#[$note:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum Operation {
            $($(#[$note])* $variant,)*
        }

        impl Operation {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

operations! {
    Claim = "claim",
    Peek = "peek",
    Send = "send",
    /// Of an envelope or a sale.
    Cancel = "cancel",
    OpenSale = "open_sale",
    Order = "order",
    /// Confirms, extends or cancels an order.
    AmendOrder = "amend_order",
    Deposit = "deposit",
    Withdraw = "withdraw",
    /// Makes a template, redeems or refunds.
    Coupon = "coupon",
    Read = "read",
    List = "list",
    /// An operator changes something.
    Admin = "admin",
    /// Whatever another daemon asks. That daemon counts it under its own name.
    Peer = "peer",
    /// Refused before it could be read.
    #[default]
    Other = "other",
}

impl Request {
    pub fn operation(&self) -> Operation {
        match self {
            Self::Log(request) => match request.command {
                Command::Claim(_) => Operation::Claim,
                Command::Peek(_) => Operation::Peek,
                Command::Purchase(_) => Operation::Order,
                Command::Sale(SaleCommand::Amend(..)) => Operation::AmendOrder,
                Command::Sale(SaleCommand::Cancel) => Operation::Cancel,
                _ => self.reading(),
            },
            Self::Order(order) => match order.action {
                Action::Deposit(..) => Operation::Deposit,
                Action::Withdraw(..) => Operation::Withdraw,
                Action::Send(_) => Operation::Send,
                Action::Sale(_) => Operation::OpenSale,
                Action::Coupon(_) => Operation::Coupon,
            },
            Self::Query(query) => match **query {
                Query::Cancel(_) => Operation::Cancel,
                Query::Admin(
                    AdminQuery::Freeze(..)
                    | AdminQuery::Block(..)
                    | AdminQuery::Pause(..)
                    | AdminQuery::SetCaps(_)
                    | AdminQuery::MoveWebhook(_),
                ) => Operation::Admin,
                _ => self.reading(),
            },
        }
    }

    fn reading(&self) -> Operation {
        if self.class() == Some(Class::Lists) { Operation::List } else { Operation::Read }
    }
}
