//! Shoppers who order from one sale after another, and then confirm, cancel or walk away.
//! Between their waves the shop changes its stock and takes returns.

use std::{collections::HashMap, time::Duration};

use futures_util::future::join_all;
use hongbao::domain::Code;
use tokio::time::sleep;

use crate::{
    load::Clients,
    support::{Daemon, Fields, Value, eventually_eq, json, order_path, sale_path},
};

const STOCK: i64 = 100;
const WAVE: usize = 8;
const PAUSE: Duration = Duration::from_millis(40);

/// One sale, and what each shopper may expect of it. Shopper `n` is named `sn`.
pub struct Sale {
    sale: Value,
    shoppers: Vec<Expects>,
    /// The `add_stock` of each amendment that was taken.
    added: Vec<i64>,
    /// The ids of the orders that came back.
    returned: Vec<String>,
}

#[derive(Debug)]
enum Expects {
    NoOrder(Code),
    /// The order's answer was `unknown`, and the shopper left.
    AtMostALapsedOrder,
    Order {
        id: String,
        state: &'static str,
    },
}

pub async fn run(clients: Clients) -> Vec<Sale> {
    let mut sales = Vec::new();
    while !clients.meter.is_over() {
        let sale = clients.create("/v1/sales", json!({"stock": STOCK, "hold_secs": 1})).await;
        let (mut shoppers, mut added, mut returned) = (Vec::new(), Vec::new(), Vec::new());
        while !clients.meter.is_over()
            && !shoppers.iter().any(|expects| matches!(expects, Expects::NoOrder(Code::SoldOut)))
        {
            // Never after `sold_out`, so that it can be checked against the final stock.
            let steered =
                tokio::join!(restock(&clients, &sale), take_back(&clients, &sale, shoppers.last()));
            added.extend(steered.0);
            returned.extend(steered.1);
            let wave = (shoppers.len()..shoppers.len() + WAVE)
                .map(|shopper| shop(&clients, &sale, shopper));
            shoppers.extend(join_all(wave).await);
            sleep(PAUSE).await;
        }
        sales.push(Sale { sale, shoppers, added, returned });
    }
    sales
}

async fn restock(clients: &Clients, sale: &Value) -> Option<i64> {
    let add_stock = [-2, -1, 1, 2][rand::random_range(0..4)];
    let (path, body) = (sale_path(sale, "/amendments"), json!({"add_stock": add_stock}));
    match clients.persistent.post::<Value>(&path, &body, None).await {
        Ok(_) => Some(add_stock),
        Err(error) if error.code == Code::LimitReached && add_stock < 0 => None,
        Err(error) => panic!("{path} {body}: {error}"),
    }
}

/// Returns the shopper's order to the shop, if it is confirmed, and gives its id.
async fn take_back(clients: &Clients, sale: &Value, shopper: Option<&Expects>) -> Option<String> {
    let Some(Expects::Order { id, state: "confirmed" }) = shopper else { return None };
    let path = sale_path(sale, &format!("/orders/{id}/returns"));
    assert_eq!(clients.create(&path, json!({"quantity": 1})).await["returned"], 1);
    Some(id.clone())
}

async fn shop(clients: &Clients, sale: &Value, shopper: usize) -> Expects {
    let body = json!({"user": format!("s{shopper}"), "token": sale["token"]});
    let daemon = &clients.direct[rand::random_range(0..clients.direct.len())];
    let order: Value = match daemon
        .post(&sale_path(sale, "/orders"), &body, None)
        .await
        .map_err(|error| error.code)
    {
        Ok(order) => order.value,
        Err(Code::Unknown) => return Expects::AtMostALapsedOrder,
        Err(code @ (Code::Busy | Code::AllHeld | Code::SoldOut | Code::NotStarted)) => {
            return Expects::NoOrder(code);
        }
        Err(code) => panic!("an order was refused with {code}"),
    };
    let id = order.text("id").to_owned();
    let (action, done) = match rand::random_range(0..10) {
        0 => return Expects::Order { id, state: "expired" },
        1 | 2 => ("/cancel", "cancelled"),
        _ => ("/confirm", "confirmed"),
    };
    let state =
        match clients.persistent.post::<Value>(&order_path(&order, action), &json!({}), None).await
        {
            Ok(answer) if answer.value["state"] == done => done,
            Ok(answer) if answer.value["state"] == "expired" => "expired",
            Err(error) if error.code == Code::Expired => "expired",
            other => panic!("{action} of {order} gave {other:?}"),
        };
    Expects::Order { id, state }
}

impl Sale {
    pub fn changes(&self) -> usize {
        self.added.len() + self.returned.len()
    }

    /// Returns the number of orders. `daemon` must have nothing in memory from the run.
    pub fn check(&self, daemon: &Daemon) -> usize {
        let sale = &self.sale;
        eventually_eq(|| daemon.stock(sale)[1], 0);
        let orders = daemon.list(&sale_path(sale, "/orders?limit=1000"));
        let mut by_user: HashMap<_, _> =
            orders.iter().map(|order| (order.text("user"), order)).collect();
        assert_eq!(by_user.len(), orders.len(), "a shopper has two orders in {sale}");
        let amendments = daemon.list(&sale_path(sale, "/amendments?limit=1000"));
        let added: Vec<_> = amendments.iter().map(|it| it.int("add_stock")).collect();
        assert_eq!(added, self.added, "the amendments of {sale}");
        for order in &orders {
            let returns = self.returned.iter().filter(|id| order["id"] == **id).count();
            assert_eq!(order["returned"], returns, "{order}");
        }
        let confirmed = orders.iter().filter(|order| order["state"] == "confirmed").count();
        let sold = (confirmed - self.returned.len()) as i64;
        let stock = STOCK + added.iter().sum::<i64>();
        assert_eq!(daemon.stock(sale), [stock - sold, 0, sold]);

        for (shopper, expects) in self.shoppers.iter().enumerate() {
            let found = by_user.remove(&*format!("s{shopper}"));
            let is_right = match expects {
                Expects::NoOrder(code) => {
                    found.is_none() && (*code != Code::SoldOut || sold == stock)
                }
                Expects::AtMostALapsedOrder => {
                    found.is_none_or(|order| order["state"] == "expired")
                }
                Expects::Order { id, state } => {
                    found.is_some_and(|order| order["id"] == *id && order["state"] == *state)
                }
            };
            assert!(is_right, "s{shopper} expects {expects:?} of {sale}, but there is {found:?}");
        }
        assert!(by_user.is_empty(), "{sale} has orders that nobody made: {by_user:?}");
        orders.len()
    }
}
