//! The few kinds into which metrics and logs sort requests.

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
    /// Of an envelope or a sale.
    Amend = "amend",
    OpenSale = "open_sale",
    Order = "order",
    /// Confirms, extends, cancels or takes back part of an order.
    AmendOrder = "amend_order",
    Deposit = "deposit",
    Withdraw = "withdraw",
    /// Reports payouts.
    Payout = "payout",
    /// Makes a template, or makes or changes a redemption.
    Coupon = "coupon",
    Read = "read",
    List = "list",
    /// An operator changes something.
    Admin = "admin",
    /// A request from another daemon. That daemon counts it under its real operation.
    Peer = "peer",
    /// Refused before it could be read.
    #[default]
    Other = "other",
}
