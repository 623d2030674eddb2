//! The calls for wallets, the feed and the statement.

use hongbao_types::*;

use crate::{argument::*, route::declare};

/// The declarations. [`route`](super::route) explains each field.
#[macro_export]
macro_rules! wallet_calls {
    ($expand:ident) => {
        $expand! { wallet, Wallet, "Wallets";
            /// Add to a balance
            Deposit = POST "/v1/users/{user}/deposits" {
                scope: Funds, shed: None, metric: Deposit,
                takes: (user: UserId, transfer: Body<Transfer>, key: Key),
                gives: created<Receipt>, client: [deposit],
            }
            /// Take from a balance
            Withdraw = POST "/v1/users/{user}/withdrawals" {
                scope: Funds, shed: None, metric: Withdraw,
                takes: (user: UserId, transfer: Body<Transfer>, key: Key),
                gives: created<Receipt>, client: [withdraw],
            }
            /// Show a user's balance and totals
            Wallet = GET "/v1/users/{user}" {
                scope: Read, shed: None, metric: Read,
                takes: (user: UserId),
                gives: one<Wallet>, client: [wallet],
            }
            /// List a user's entries, newest first
            Entries = GET "/v1/users/{user}/entries" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (user: UserId, kind: Param<EntryKind>, list: ListOptions),
                gives: list<EntryView>, client: [entries],
            }
            /// Follow the feed, whose `next` is never null
            Events = GET "/v1/events" {
                scope: Read, shed: None, metric: Read,
                takes: (list: ListOptions),
                gives: feed<>, client: [events],
            }
            /// Sum the money held in envelopes. By default `from` is the beginning, and `to` is now
            Statement = GET "/v1/statement" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (from: TimeParam, to: TimeParam),
                gives: one<Statement>, client: [statement],
            }
            /// Show the currency
            Currency = GET "/v1/currency" {
                scope: Read | Claim | Send | Redeem | Funds | Admin, shed: None, metric: Read,
                takes: (),
                gives: one<Currency>, client: [currency],
            }
        }
    };
}
wallet_calls!(declare);
