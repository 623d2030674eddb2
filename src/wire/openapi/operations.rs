//! What each route takes and gives.

use serde_json::{Value, json};
use utoipa::ToSchema;

use super::schemas::Schemas;
use crate::{
    domain::{
        BlockView, Caps, Checkout, Coupon, Currency, EntryView, EnvelopeView, EventView, HotSpots,
        NewEnvelope, NewSale, OrderView, Quote, Receipt, Redemption, RedemptionRefund, SaleStatus,
        SaleView, Scope, Settings, ShareView, Statement, Template, TemplateView, Terms, Transfer,
        Wallet, WebhookStatus,
    },
    wire::{
        answer::{Peeked, Results},
        call::{Batch, ClaimBody, DryRun, EntriesQuery, ListQuery},
        feed::{Move, Span},
        route::Route,
        sale::{ExtendBody, OrderBody, OrdersQuery},
    },
};

type Schema = fn(&mut Schemas) -> Value;

pub struct Operation {
    pub tag: &'static str,
    pub summary: &'static str,
    /// `None` if any will do.
    pub scope: Option<Scope>,
    pub key: Option<Key>,
    pub query: Option<fn(&mut Schemas) -> Vec<Value>>,
    pub body: Option<Schema>,
    pub answers: Vec<(u16, &'static str, Schema)>,
}

/// When a call needs an `Idempotency-Key`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Required,
    UnlessDryRun,
}

impl Operation {
    #[rustfmt::skip]
    pub fn of(route: Route) -> Self {
        use Scope::{Admin, Claim, Funds, Read, Send};
        let [envelopes, wallets, sales, coupons, operator] =
            ["Envelopes", "Wallets", "Sales", "Coupons", "Operator"]
                .map(|tag| move |scope, summary| Self::new(tag, scope, summary));
        match route {
            Route::Send => envelopes(Send, "Send an envelope or a campaign")
                .takes::<NewEnvelope>().makes::<EnvelopeView>().or_dry_run::<Terms>(),
            Route::Claim => envelopes(Claim, "Claim a share")
                .takes::<ClaimBody>()
                .answers(201, "The share", Schemas::of::<ShareView>)
                .answers(200, "A repeat: the same share", Schemas::of::<ShareView>),
            Route::Peek => envelopes(Claim, "See what a claim would get").takes::<ClaimBody>().gives::<Peeked>(),
            Route::ClaimMany => envelopes(Claim, "Make many claims, each with a result or a refusal of its own")
                .takes::<Batch>().gives::<Results>(),
            Route::Envelope => envelopes(Read, "Show an envelope").gives::<EnvelopeView>(),
            Route::Cancel => envelopes(Send, "Close an envelope, and refund what is left").gives::<EnvelopeView>(),
            Route::Shares => envelopes(Read, "List the shares, by position").asks::<ListQuery>().lists::<ShareView>(),
            Route::SharesOf => envelopes(Read, "List one user's shares, with their payouts").lists::<ShareView>(),

            Route::Deposit => wallets(Funds, "Add to a balance").takes::<Transfer>().makes::<Receipt>(),
            Route::Withdraw => wallets(Funds, "Take from a balance").takes::<Transfer>().makes::<Receipt>(),
            Route::Wallet => wallets(Read, "Show a user's balance and totals").gives::<Wallet>(),
            Route::Entries => wallets(Read, "List a user's entries, newest first")
                .asks::<EntriesQuery>().lists::<EntryView>(),
            Route::Events => wallets(Read, "Follow the feed, whose `next` is never null")
                .asks::<ListQuery>().lists::<EventView>(),
            Route::Statement => wallets(Read, "Sum the money held in envelopes").asks::<Span>().gives::<Statement>(),
            Route::Currency => Self { scope: None, ..wallets(Read, "Show the currency").gives::<Currency>() },

            Route::CreateSale => sales(Send, "Make a sale").takes::<NewSale>().makes::<SaleView>(),
            Route::Sale => sales(Read, "Show a sale").gives::<SaleView>(),
            Route::SaleStatus => sales(Read, "Poll for the start; a cache may keep the answer").gives::<SaleStatus>(),
            Route::CancelSale => sales(Send, "Stop new orders").gives::<SaleView>(),
            Route::PlaceOrder => sales(Claim, "Hold stock for a user").takes::<OrderBody>().makes::<OrderView>(),
            Route::Orders => sales(Read, "List the orders, oldest first").asks::<OrdersQuery>().lists::<OrderView>(),
            Route::Order => sales(Read, "Show an order").gives::<OrderView>(),
            Route::ConfirmOrder => sales(Claim, "Turn a hold into a purchase").gives::<OrderView>(),
            Route::ExtendOrder => sales(Claim, "Hold for longer").takes::<ExtendBody>().gives::<OrderView>(),
            Route::CancelOrder => sales(Claim, "Give an order's stock back").gives::<OrderView>(),

            Route::CreateCouponTemplate => coupons(Send, "Make a template").takes::<Template>().makes::<TemplateView>(),
            Route::CouponTemplate => coupons(Read, "Show a template").gives::<TemplateView>(),
            Route::Coupons => coupons(Read, "List a user's coupons, the soonest to expire first")
                .asks::<ListQuery>().lists::<Coupon>(),
            Route::Redeem => coupons(Funds, "Spend coupons on a purchase")
                .takes::<Checkout>().makes::<Redemption>().or_dry_run::<Quote>(),
            Route::Redemption => coupons(Read, "Show a redemption").gives::<Redemption>(),
            Route::RefundRedemption => coupons(Funds, "Undo part or all of a redemption")
                .takes::<Transfer>().makes::<RedemptionRefund>(),

            Route::FreezeEnvelope => operator(Admin, "Stop an envelope where it is").gives::<EnvelopeView>(),
            Route::ThawEnvelope => operator(Admin, "Let a frozen envelope go on").gives::<EnvelopeView>(),
            Route::FreezeSale => operator(Admin, "Stop a sale where it is").gives::<SaleView>(),
            Route::ThawSale => operator(Admin, "Let a frozen sale go on").gives::<SaleView>(),
            Route::Block => operator(Admin, "Stop a user from claiming, ordering and spending").gives::<BlockView>(),
            Route::Unblock => operator(Admin, "Lift a user's block").gives::<BlockView>(),
            Route::IsBlocked => operator(Admin, "Show whether a user is blocked").gives::<BlockView>(),
            Route::Blocks => operator(Admin, "List the blocked users").asks::<ListQuery>().lists::<BlockView>(),
            Route::Pause => operator(Admin, "Refuse a class of calls on every daemon").gives::<Settings>(),
            Route::Resume => operator(Admin, "Take a paused class of calls again").gives::<Settings>(),
            Route::SetCaps => operator(Admin, "Set all the caps; one that is left out is lifted")
                .takes::<Caps>().gives::<Settings>(),
            Route::Settings => operator(Admin, "Show the switches and the caps").gives::<Settings>(),
            Route::HotSpots => operator(Admin, "List this daemon's busiest envelopes and sales").gives::<HotSpots>(),
            Route::Daemon => operator(Admin, "The heartbeat between daemons")
                .answers(200, "Its fields are not promised", |_| json!({"type": "object"})),
            Route::Webhook => operator(Admin, "Show how far the webhook has come").gives::<WebhookStatus>(),
            Route::MoveWebhook => operator(Admin, "Replay or skip events").takes::<Move>().gives::<WebhookStatus>(),
        }
    }

    fn new(tag: &'static str, scope: Scope, summary: &'static str) -> Self {
        let scope = Some(scope);
        Self { tag, summary, scope, key: None, query: None, body: None, answers: Vec::new() }
    }

    fn asks<Query: ToSchema>(self) -> Self {
        Self { query: Some(Schemas::parameters::<Query>), ..self }
    }

    fn takes<Body: ToSchema>(self) -> Self {
        Self { body: Some(Schemas::of::<Body>), ..self }
    }

    fn gives<T: ToSchema>(self) -> Self {
        self.answers(200, "As it is now", Schemas::of::<T>)
    }

    fn lists<T: ToSchema>(self) -> Self {
        self.answers(200, "One stretch of the list", Schemas::list::<T>)
    }

    fn makes<T: ToSchema>(self) -> Self {
        Self { key: Some(Key::Required), ..self }.answers(201, "What was made", Schemas::of::<T>)
    }

    fn or_dry_run<T: ToSchema>(self) -> Self {
        let operation = Self { key: Some(Key::UnlessDryRun), ..self.asks::<DryRun>() };
        operation.answers(200, "A dry run that would succeed", Schemas::of::<T>)
    }

    fn answers(mut self, status: u16, description: &'static str, schema: Schema) -> Self {
        self.answers.push((status, description, schema));
        self
    }
}
