//! The calls for flash sales. Once a sale is made, its log answers them all.

use hongbao_protocol::{answer::Shape, sale::Request};
use hongbao_rules::{
    engine::{AmendSale, Command, LogRequest, OrderChange, SaleCommand, TERMS_SPREAD},
    ledger::Action,
    workflows::Logs,
};
use hongbao_types::{Id, OrderId, Refusal, Text, short_digest};

use super::{Plan, history, search};

pub fn plan(request: Request, key_name: &str) -> Result<Plan, Refusal> {
    let change = |order: OrderId, how| ask(order.sale, SaleCommand::ChangeOrder(order.number, how));
    Ok(match request {
        Request::PlaceOrder { id, purchase } => {
            let shape = Shape::Purchase(purchase.user, Text::some(purchase.reference()));
            Plan::log(LogRequest::purchase(id, purchase), shape)
        }
        Request::CreateSale { sale, key } => Plan::ledger(Some(key), Action::Sale(*sale)),
        Request::FindSales { filter, list } => {
            let (paging, filter) = list.filtered_paging(filter)?;
            filter.check()?;
            Plan::task(async move |daemon| search::find(&daemon, filter, paging).await)
        }
        Request::OrdersOf { user, list } => {
            let paging = list.paging()?;
            Plan::task(async move |daemon| history::orders(&daemon, user, paging).await)
        }
        Request::Sale { id } => ask(id, SaleCommand::Show),
        Request::SaleStatus { id } => ask(id, SaleCommand::Status),
        Request::CancelSale { id } => ask(id, SaleCommand::Cancel),
        Request::AmendSale { id, changes, key } => {
            let (key, key_name) = (short_digest(key.as_bytes()), key_name.into());
            Plan::relay_at(id, async move |daemon| {
                let request =
                    AmendSale { key, key_name, changes: *changes, stock_max: daemon.shares_max };
                let reply = daemon
                    .bus
                    .ask(id.log(0), Command::Sale(SaleCommand::Amend(request.into())))
                    .await?;
                tokio::time::sleep(TERMS_SPREAD).await;
                Ok(reply)
            })
        }
        Request::SaleAmendments { id, list } => Plan::amendments(id, &list)?,
        Request::Orders { id, filter, list } => {
            let (paging, filter) = list.filtered_paging(filter)?;
            Plan {
                items_from_memory: Some(paging.limit),
                ..ask(id, SaleCommand::Orders(filter, paging))
            }
        }
        Request::Order { id } => ask(id.sale, SaleCommand::Order(id.number)),
        Request::ConfirmOrder { id } => change(id, OrderChange::Confirm),
        Request::ExtendOrder { id, hold_secs } => change(id, OrderChange::Extend { hold_secs }),
        Request::CancelOrder { id, if_state } => change(id, OrderChange::Cancel { if_state }),
        Request::ReturnOrder { id, returned, key } => {
            Refusal::unless(returned.quantity > 0, "quantity: must be at least 1")?;
            let key = short_digest(key.as_bytes());
            ask(id.sale, SaleCommand::Return { order: id.number, key, request: returned })
        }
    })
}

fn ask(sale: Id, command: SaleCommand) -> Plan {
    Plan::log(LogRequest { log: sale.log(0), command: Command::Sale(command) }, Shape::Document)
}
