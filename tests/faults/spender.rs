//! Winners who withdraw all that their balance shows, while more credits arrive and are folded.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;
use hongbao::domain::{Amount, Code, Transfer};
use tokio::time::sleep;

use crate::{load::Clients, support::fresh_key};

/// The first users of every round win most often.
const USERS: usize = 12;
const PAUSE: Duration = Duration::from_millis(50);

/// Returns what each user withdrew.
pub async fn run(clients: Clients) -> HashMap<String, u64> {
    let spend = async |user: String| {
        let mut withdrawn = 0;
        while !clients.meter.is_over() {
            withdrawn += withdraw_twice(&clients, &user).await;
            sleep(PAUSE).await;
        }
        (user, withdrawn)
    };
    join_all((0..USERS).map(|n| spend(format!("u{n}")))).await.into_iter().collect()
}

/// Nobody else debits this user, so one of the two must succeed. Both may, after a new credit.
async fn withdraw_twice(clients: &Clients, user: &str) -> u64 {
    let user = user.parse().unwrap();
    let balance = clients.persistent.wallet(&user).await.unwrap().balance;
    let Some(amount) = Amount::new(balance.try_into().unwrap()).filter(|it| *it > Amount::ZERO)
    else {
        return 0;
    };
    let transfer = Transfer { amount, reference: None };
    let withdraw = async |daemon: usize| {
        let key = fresh_key();
        // The first try picks its daemon, so that the two meet in the database.
        _ = clients.direct[daemon].withdraw(&user, &transfer, Some(&key)).await;
        match clients.persistent.withdraw(&user, &transfer, Some(&key)).await {
            Ok(receipt) => assert!(receipt.value.balance >= 0, "{user} is overdrawn"),
            Err(error) if error.code == Code::InsufficientFunds => return 0,
            Err(error) => panic!("a withdrawal by {user} gave {error}"),
        }
        amount.units()
    };
    let withdrawn = join_all([0, 1].map(withdraw)).await.into_iter().sum();
    assert!(withdrawn > 0, "{user} could not withdraw the balance of {balance} that was shown");
    withdrawn
}
