//! The calls for flash sales.

use hongbao_types::*;
use serde::{Deserialize, Serialize};

use crate::{argument::*, call::Reader, json, route::declare};

/// The declarations. [`route`](super::route) explains each field.
#[macro_export]
macro_rules! sale_calls {
    ($expand:ident) => {
        $expand! { sale, Sale, "Sales";
            /// Hold stock for a user
            PlaceOrder = POST "/v1/sales/{id}/orders" {
                scope: Claim, shed: Some(Class::Claims), metric: Order,
                takes: (id: SaleId, purchase: Purchase),
                gives: created<OrderView>, client: [],
            }
            /// Poll for the start; a cache may keep the answer
            SaleStatus = GET "/v1/sales/{id}/status" {
                scope: Read, shed: None, metric: Read,
                takes: (id: SaleId),
                gives: one<SaleStatus>, client: [sale_status],
            }
            /// Make a sale
            CreateSale = POST "/v1/sales" {
                scope: Send, shed: Some(Class::Sends), metric: OpenSale,
                takes: (sale: Body<NewSale>, key: Key),
                gives: created<SaleView>, client: [create_sale],
            }
            /// Find sales by reference or state, newest first
            FindSales = GET "/v1/sales" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (filter: SaleFilter, list: ListOptions),
                gives: list<SaleView>, client: [find_sales],
            }
            /// List a user's orders in all sales, newest first
            OrdersOf = GET "/v1/users/{user}/orders" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (user: UserId, list: ListOptions),
                gives: list<OrderView>, client: [orders_of],
            }
            /// Show a sale
            Sale = GET "/v1/sales/{id}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: SaleId),
                gives: one<SaleView>, client: [sale],
            }
            /// Stop new orders
            CancelSale = POST "/v1/sales/{id}/cancel" {
                scope: Send, shed: None, metric: Cancel,
                takes: (id: SaleId),
                gives: one<SaleView>, client: [cancel_sale],
            }
            /// Change a sale's stock or terms
            AmendSale = POST "/v1/sales/{id}/amendments" {
                scope: Send, shed: None, metric: Amend,
                takes: (id: SaleId, changes: Body<NewSaleAmendment>, key: Key),
                gives: created<SaleView>, client: [amend_sale],
            }
            /// List a sale's amendments, oldest first
            SaleAmendments = GET "/v1/sales/{id}/amendments" {
                scope: Read | Send, shed: None, metric: Read,
                takes: (id: SaleId, list: ListOptions),
                gives: list<SaleAmendment>, client: [sale_amendments],
            }
            /// List the orders, oldest first
            Orders = GET "/v1/sales/{id}/orders" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (id: SaleId, filter: OrderFilter, list: ListOptions),
                gives: list<OrderView>, client: [orders],
            }
            /// Show an order
            Order = GET "/v1/sales/{id}/orders/{order}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: OrderId),
                gives: one<OrderView>, client: [order],
            }
            /// Turn a hold into a purchase
            ConfirmOrder = POST "/v1/sales/{id}/orders/{order}/confirm" {
                scope: Claim, shed: None, metric: AmendOrder,
                takes: (id: OrderId),
                gives: one<OrderView>, client: [confirm_order],
            }
            /// Hold until at least `hold_secs` from now; by default, the sale's
            ExtendOrder = POST "/v1/sales/{id}/orders/{order}/extend" {
                scope: Claim, shed: None, metric: AmendOrder,
                takes: (id: OrderId, hold_secs: Extension),
                gives: one<OrderView>, client: [extend_order],
            }
            /// Give an order's stock back, unless it is in another state than `if_state`
            CancelOrder = POST "/v1/sales/{id}/orders/{order}/cancel" {
                scope: Claim, shed: None, metric: AmendOrder,
                takes: (id: OrderId, if_state: Cancellation),
                gives: one<OrderView>, client: [cancel_order_if],
            }
            /// Put part of a confirmed order back on sale
            ReturnOrder = POST "/v1/sales/{id}/orders/{order}/returns" {
                scope: Claim, shed: None, metric: AmendOrder,
                takes: (id: OrderId, returned: Body<NewReturn>, key: Key),
                gives: created<OrderView>, client: [return_order],
            }
        }
    };
}
sale_calls!(declare);

/// The body of an order.
#[derive(Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = NewOrder))]
#[serde(deny_unknown_fields)]
pub(crate) struct OrderBody {
    user: UserId,
    token: String,
    quantity: Option<u32>,
    reference: Option<Text>,
}

/// The body of an extension.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub hold_secs: Option<u32>,
}

/// The body of a cancel, of an order or a redemption.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Cancellation {
    /// One that is in another state is answered as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_state: Option<OrderState>,
}

impl Argument for Purchase {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        let OrderBody { user, token, quantity, reference } = json::body(call.body())?;
        let token = token.parse().map_err(|cause: &str| Code::BadToken.because(cause))?;
        Self::new(token, user, quantity.unwrap_or(1), call.idempotency_key, reference.as_ref())
    }
}

impl Argument for OrderId {
    type Value = Self;

    fn read(name: &str, call: &mut Reader) -> Result<Self, Refusal> {
        let sale = SaleId::read(name, call)?;
        let order = call.path_value().parse().ok().filter(|order: &Self| order.sale == sale);
        order.ok_or_else(|| Code::NotFound.because("this sale has no such order"))
    }
}

impl Argument for OrderFilter {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        Ok(Self { user: Param::read("user", call)?, state: Param::read("state", call)? })
    }
}

impl Argument for SaleFilter {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        Ok(Self { reference: Param::read("reference", call)?, state: Param::read("state", call)? })
    }
}

impl Argument for Extension {
    type Value = Option<u32>;

    fn read(_: &str, call: &mut Reader) -> Result<Option<u32>, Refusal> {
        let Self { hold_secs } = json::optional_body(call.body())?;
        SaleTerms::check_hold_secs(hold_secs).map(|()| hold_secs)
    }
}

impl Argument for Cancellation {
    type Value = Option<OrderState>;

    fn read(_: &str, call: &mut Reader) -> Result<Self::Value, Refusal> {
        json::optional_body(call.body()).map(|Self { if_state }| if_state)
    }
}
