//! `sale` and `order`.

use anyhow::Result;
use hongbao_client::{Answer, Error, NewOrder};
use hongbao_types::{
    Code, Id, NewReturn, NewSale, NewSaleAmendment, OrderFilter, OrderId, OrderState, OrderView,
    Refusal, ReleaseRate, SaleStatus, SaleView, Time, Token, UserId,
};

use super::{
    Keyed, Meta, Paged, Session,
    output::{self, Fields},
    word,
};

#[derive(clap::Subcommand)]
pub enum Sale {
    /// Put stock on sale
    Create {
        /// How many there are
        stock: u32,
        /// How many one user may have [default: 1]
        #[arg(long, value_name = "N")]
        per_user_limit: Option<u32>,
        /// When it opens, such as 2027-02-05T20:00:00+08:00 [default: now]
        #[arg(long, value_name = "TIME")]
        starts_at: Option<Time>,
        /// How long it stays open [default: 86400]
        #[arg(long, value_name = "N")]
        ttl_secs: Option<u32>,
        /// How long an order holds its stock [default: 900]
        #[arg(long, value_name = "N")]
        hold_secs: Option<u32>,
        /// The longest that extending can make a hold last [default: no limit]
        #[arg(long, value_name = "N")]
        hold_secs_max: Option<u32>,
        /// How many come out each second; it may be a fraction [default: all at once]
        #[arg(long, value_name = "N")]
        release_per_sec: Option<ReleaseRate>,
        #[command(flatten)]
        meta: Meta,
        #[command(flatten)]
        keyed: Keyed,
    },
    /// Change a sale's stock or terms
    Amend {
        sale: Id,
        /// How many more there are; negative to take some off sale
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        add_stock: Option<i32>,
        /// How many one user may have
        #[arg(long, value_name = "N")]
        per_user_limit: Option<u32>,
        /// How many come out each second from now on
        #[arg(long, value_name = "N")]
        release_per_sec: Option<ReleaseRate>,
        /// How long a new order holds its stock
        #[arg(long, value_name = "N")]
        hold_secs: Option<u32>,
        /// The new end, such as 2027-02-05T21:00:00+08:00
        #[arg(long, value_name = "TIME")]
        expires_at: Option<Time>,
        #[command(flatten)]
        keyed: Keyed,
    },
    /// Show a sale and its stock
    Show { sale: Id },
    /// Take no more orders
    Cancel { sale: Id },
}

#[derive(clap::Subcommand)]
pub enum Order {
    /// Hold stock for a user
    Place {
        /// The sale's id
        sale: Id,
        /// Who buys
        user: UserId,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 1)]
        quantity: u32,
        /// The sale's token [default: looked up, which takes the `read` scope]
        #[arg(long, allow_hyphen_values = true)]
        token: Option<Token>,
        #[command(flatten)]
        keyed: Keyed,
    },
    /// List a sale's orders, oldest first
    List {
        /// The sale's id
        sale: Id,
        /// Only this user's
        #[arg(long)]
        user: Option<UserId>,
        /// Only those that are held, confirmed, cancelled or expired
        #[arg(long, value_parser = word::<OrderState>)]
        state: Option<OrderState>,
        #[command(flatten)]
        paged: Paged,
    },
    /// Show an order
    Show { order: OrderId },
    /// Turn a hold into a purchase
    Confirm { order: OrderId },
    /// Hold an order for longer
    Extend {
        order: OrderId,
        /// How long from now [default: the sale's]
        #[arg(long, value_name = "N")]
        hold_secs: Option<u32>,
    },
    /// Put an order's stock back on sale
    Cancel {
        order: OrderId,
        /// Leave it as it is unless it is in this state, such as held
        #[arg(long, value_name = "STATE", value_parser = word::<OrderState>)]
        if_state: Option<OrderState>,
    },
    /// Put part of a confirmed order back on sale
    Return {
        order: OrderId,
        /// How many the buyer gives back
        quantity: u32,
        #[command(flatten)]
        keyed: Keyed,
    },
}

impl Sale {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let client = &session.client;
        let Answer { value, replayed } = match self {
            Self::Create {
                stock,
                per_user_limit,
                starts_at,
                ttl_secs,
                hold_secs,
                hold_secs_max,
                release_per_sec,
                meta,
                keyed: Keyed { key, reference },
            } => {
                let sale = NewSale {
                    stock,
                    per_user_limit,
                    starts_at,
                    ttl_secs,
                    hold_secs,
                    release_per_sec,
                    reference,
                    hold_secs_max,
                    metadata: meta.into_metadata()?,
                };
                client.create_sale(&sale, key.as_deref()).await?
            }
            Self::Amend {
                sale,
                add_stock,
                per_user_limit,
                release_per_sec,
                hold_secs,
                expires_at,
                keyed: Keyed { key, reference },
            } => {
                let changes = NewSaleAmendment {
                    add_stock,
                    per_user_limit,
                    release_per_sec,
                    hold_secs,
                    expires_at,
                    reference,
                };
                client.amend_sale(sale, &changes, key.as_deref()).await?
            }
            Self::Show { sale } => fresh(client.sale(sale).await?),
            Self::Cancel { sale } => fresh(client.cancel_sale(sale).await?),
        };
        session.print(&value, describe_sale(&value).replayed(replayed))
    }
}

impl Order {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let client = &session.client;
        let Answer { value, replayed } = match self {
            Self::Place { sale, user, quantity, token, keyed: Keyed { key, reference } } => {
                let token = match token {
                    Some(token) => token,
                    None => token_of(&client.sale_status(sale).await?)?,
                };
                let order = NewOrder { token, user, quantity, reference };
                let Answer { value, replayed } =
                    client.place_order(sale, &order, key.as_deref()).await?;
                Answer { value: value.view(user, order.reference), replayed }
            }
            Self::List { sale, user, state, paged } => {
                let orders =
                    client.orders(sale, &OrderFilter { user, state }, &paged.into()).await?;
                return session.print_list(&orders, HEADINGS, row);
            }
            Self::Show { order } => fresh(client.order(order).await?),
            Self::Confirm { order } => fresh(client.confirm_order(order).await?),
            Self::Extend { order, hold_secs } => {
                fresh(client.extend_order(order, hold_secs).await?)
            }
            Self::Cancel { order, if_state } => {
                fresh(client.cancel_order_if(order, if_state).await?)
            }
            Self::Return { order, quantity, keyed: Keyed { key, reference } } => {
                client
                    .return_order(order, &NewReturn { quantity, reference }, key.as_deref())
                    .await?
            }
        };
        session.print(&value, describe_order(&value).replayed(replayed))
    }
}

fn fresh<T>(value: T) -> Answer<T> {
    Answer { value, replayed: false }
}

fn token_of(status: &SaleStatus) -> Result<Token, Error> {
    let wait_secs = status.now.secs_until(status.starts_at);
    status.token.ok_or_else(|| Refusal::from(Code::NotStarted).retry_after(wait_secs).into())
}

fn describe_sale(sale: &SaleView) -> Fields {
    let SaleView { terms, available, held, sold, .. } = sale;
    Fields::default()
        .with("Sale", sale.id)
        .maybe("Token", sale.token)
        .with("State", output::name(&sale.state))
        .with("Stock", format!("{}: {available} available, {held} held, {sold} sold", terms.stock))
        .with("Limit", format!("{} for each user", terms.per_user_limit))
        .with("Hold", format!("{} s", terms.hold_secs))
        .maybe("Longest hold", terms.hold_secs_max.map(|secs| format!("{secs} s")))
        .with("Open", format!("{} to {}", terms.starts_at, terms.expires_at))
        .maybe("Release", terms.release_per_sec.map(|rate| format!("{rate} a second")))
        .maybe("Reference", terms.reference.as_deref())
        .metadata(terms.metadata.as_ref())
}

fn describe_order(order: &OrderView) -> Fields {
    Fields::default()
        .with("Order", order.id)
        .with("User", order.user)
        .with("Quantity", order.quantity)
        .maybe("Returned", (order.returned > 0).then_some(order.returned))
        .with("State", output::name(&order.state))
        .maybe("Until", (order.state == OrderState::Held).then_some(order.expires_at))
        .maybe("Reference", order.reference.as_deref())
}

pub(super) const HEADINGS: [&str; 6] =
    ["Order", "User", ">Quantity", "State", "Placed", "Reference"];

pub(super) fn row(order: &OrderView) -> [String; 6] {
    [
        order.id.to_string(),
        order.user.to_string(),
        order.quantity.to_string(),
        output::name(&order.state),
        order.created_at.to_string(),
        order.reference.as_deref().unwrap_or_default().into(),
    ]
}
