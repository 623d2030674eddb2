//! The calls for wallets, the feed, the statement and payouts.

use hongbao_types::*;

use crate::{argument::*, call::Reader, route::declare};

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
                takes: (user: UserId, kind: Param<EntryKind>, from: TimeParam, to: TimeParam, list: ListOptions),
                gives: list<EntryView>, client: [entries_between],
            }
            /// Sum what a user sent and won in a span of time
            Summary = GET "/v1/users/{user}/summary" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (user: UserId, from: TimeParam, to: TimeParam),
                gives: one<Summary>, client: [summary],
            }
            /// List the shares that a user has just won, and that are not posted yet
            PendingShares = GET "/v1/users/{user}/pending-shares" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (user: UserId),
                gives: whole_list<ShareView>, client: [pending_shares],
            }
            /// List all the entries of a span of time, in the order posted
            AllEntries = GET "/v1/entries" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (from: TimeParam, to: TimeParam, money: Param<MoneyKind>, list: ListOptions),
                gives: list<EntryView>, client: [all_entries],
            }
            /// Report which entries you have paid out, and which you could not
            ReportPayouts = POST "/v1/payouts" {
                scope: Funds, shed: None, metric: Payout,
                takes: (reports: Body<PayoutReports>),
                gives: one<PayoutResults>, client: [report_payouts],
            }
            /// List the entries whose payout failed, until they are paid
            FailedPayouts = GET "/v1/payouts" {
                scope: Read | Funds, shed: Some(Class::Lists), metric: List,
                takes: (state: FailedOnly, list: ListOptions),
                gives: list<FailedPayout>, client: [],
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
                takes: (from: TimeParam, to: TimeParam, money: Param<MoneyKind>),
                gives: one<Statement>, client: [statement_of],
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

/// A payout's state in the query string, of which only `failed` can be listed.
pub struct FailedOnly;

impl Argument for FailedOnly {
    type Value = Option<PayoutState>;

    fn read(name: &str, call: &mut Reader) -> Result<Self::Value, Refusal> {
        Param::read(name, call)
    }
}
