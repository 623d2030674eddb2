//! The calls for flash sales.

use serde::Serialize;

use super::{
    Answer, Client, Error, Stretch,
    calls::{key_or_new, query},
};
use crate::{
    domain::{
        Hold, Id, List, NewSale, OrderId, OrderState, OrderView, Purchase, Reply, SaleStatus,
        SaleView, Text, Token, UserId,
    },
    wire::{frame, sale::ExtendBody},
};

/// What a buyer asks of a sale.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewOrder {
    pub token: Token,
    pub user: UserId,
    pub quantity: u32,
    pub reference: Option<Text>,
}

/// Which of a sale's orders to list; by default, all.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Among {
    pub user: Option<UserId>,
    pub state: Option<OrderState>,
}

impl NewOrder {
    /// An order for one.
    pub fn by(user: UserId, token: Token) -> Self {
        Self { token, user, quantity: 1, reference: None }
    }
}

impl Client {
    pub async fn create_sale(
        &self,
        sale: &NewSale,
        key: Option<&str>,
    ) -> Result<Answer<SaleView>, Error> {
        self.post("/v1/sales", sale, key).await
    }

    pub async fn sale(&self, id: Id) -> Result<SaleView, Error> {
        self.get(&format!("/v1/sales/{id}")).await
    }

    pub async fn sale_status(&self, id: Id) -> Result<SaleStatus, Error> {
        self.get(&format!("/v1/sales/{id}/status")).await
    }

    pub async fn cancel_sale(&self, id: Id) -> Result<SaleView, Error> {
        self.act(&format!("/v1/sales/{id}/cancel")).await
    }

    /// Holds stock until the order is confirmed, is cancelled or lapses.
    pub async fn place_order(
        &self,
        sale: Id,
        order: &NewOrder,
        key: Option<&str>,
    ) -> Result<Answer<Hold>, Error> {
        let (NewOrder { token, user, quantity, reference }, key) = (order, key_or_new(key));
        let purchase = Purchase::new(*token, *user, *quantity, key.as_bytes(), reference.as_ref())?;
        let reply = self.request(|out, id| {
            frame::put_order(out, id, sale, &purchase);
            Ok(())
        });
        match reply.await {
            Ok(Reply::Hold { hold, replayed }) => Ok(Answer { value: hold, replayed }),
            Ok(_) => Err(Error::unreadable("it is not a hold").sent_with(key)),
            Err(error) => Err(error.sent_with(key)),
        }
    }

    pub async fn order(&self, id: OrderId) -> Result<OrderView, Error> {
        self.get(&path(id)).await
    }

    /// Oldest first.
    pub async fn orders(
        &self,
        sale: Id,
        among: &Among,
        stretch: &Stretch,
    ) -> Result<List<OrderView>, Error> {
        self.get(&format!("/v1/sales/{sale}/orders?{}&{}", query(among), query(stretch))).await
    }

    pub async fn confirm_order(&self, id: OrderId) -> Result<OrderView, Error> {
        self.act(&format!("{}/confirm", path(id))).await
    }

    /// Holds it until at least `hold_secs` from now; by default, the sale's.
    pub async fn extend_order(
        &self,
        id: OrderId,
        hold_secs: Option<u32>,
    ) -> Result<OrderView, Error> {
        let target = format!("{}/extend", path(id));
        Ok(self.post(&target, &ExtendBody { hold_secs }, None).await?.value)
    }

    pub async fn cancel_order(&self, id: OrderId) -> Result<OrderView, Error> {
        self.act(&format!("{}/cancel", path(id))).await
    }
}

fn path(order: OrderId) -> String {
    format!("/v1/sales/{}/orders/{order}", order.sale)
}
