//! `coupon`.

use anyhow::Result;
use hongbao_client::Answer;
use hongbao_types::{
    Checkout, CouponPart, CouponState, Id, Quote, Redemption, ShareId, TemplateView, Time,
    Transfer, UserId,
};

use super::{
    Keyed, Paged, Session,
    money::{self, Money},
    output::{self, Fields},
    word,
};

#[derive(clap::Subcommand)]
pub enum Coupon {
    /// Fix where and for how long coupons are good, for `send --coupon-template`
    Template(Template),
    /// List a user's coupons, the soonest to expire first
    List(List),
    /// Show a coupon, in any state
    Show {
        /// The coupon's id
        coupon: ShareId,
    },
    /// Pay as much of a purchase as a user's coupons cover
    Redeem(Redeem),
    /// Show a redemption
    Redemption {
        /// The redemption's id
        redemption: Id,
    },
    /// Spend the coupons that a redemption holds
    Confirm {
        /// The redemption's id
        redemption: Id,
    },
    /// Give back the coupons that a redemption holds
    Cancel {
        /// The redemption's id
        redemption: Id,
    },
    /// Undo part or all of a redemption
    Refund(Refund),
}

#[derive(clap::Args)]
pub struct Template {
    /// How long a coupon is good, from the moment it is won
    #[arg(long, value_name = "N", required_unless_present = "valid_until")]
    valid_secs: Option<u32>,
    /// A fixed end, such as 2027-02-20T00:00:00+08:00
    #[arg(long, value_name = "TIME")]
    valid_until: Option<Time>,
    /// One checkout ends a coupon, and what it does not use goes back to the sponsor
    #[arg(long)]
    single_use: bool,
    /// The most of these coupons on one bill
    #[arg(long, value_name = "N")]
    max_per_checkout: Option<u32>,
    /// The smallest purchase that it can go towards
    #[arg(long, value_name = "AMOUNT")]
    min_spend: Option<String>,
    /// Good only at this merchant; repeat it for each
    #[arg(long)]
    merchant: Vec<UserId>,
    #[command(flatten)]
    keyed: Keyed,
}

#[derive(clap::Args)]
pub struct List {
    /// Whose coupons
    user: UserId,
    /// available, held, spent or expired [default: available]
    #[arg(long, value_parser = word::<CouponState>)]
    state: Option<CouponState>,
    #[command(flatten)]
    paged: Paged,
}

#[derive(clap::Args)]
pub struct Redeem {
    /// Who buys
    user: UserId,
    /// Who is paid
    merchant: UserId,
    #[arg(help = money::HELP, allow_negative_numbers = true)]
    amount: String,
    /// Spend only this coupon; repeat it for each [default: any that apply]
    #[arg(long, value_name = "ID")]
    coupon: Vec<ShareId>,
    /// Only hold the coupons, for at most this long, until `coupon confirm` or `coupon cancel`
    #[arg(long, value_name = "N")]
    hold_secs: Option<u32>,
    #[command(flatten)]
    keyed: Keyed,
    /// Only show how it would be paid
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Refund {
    /// The redemption's id
    redemption: Id,
    #[arg(help = money::HELP, allow_negative_numbers = true)]
    amount: String,
    #[command(flatten)]
    keyed: Keyed,
}

impl Coupon {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let redemption = match self {
            Self::Template(command) => return command.run(session).await,
            Self::List(command) => return command.run(session).await,
            Self::Show { coupon } => return show(session, coupon).await,
            Self::Redeem(command) => return command.run(session).await,
            Self::Refund(command) => return command.run(session).await,
            Self::Redemption { redemption } => client.redemption(redemption).await?,
            Self::Confirm { redemption } => client.confirm_redemption(redemption).await?,
            Self::Cancel { redemption } => client.cancel_redemption(redemption).await?,
        };
        session.print(&redemption, describe(&redemption, money))
    }
}

async fn show(session: &Session, id: ShareId) -> Result<()> {
    let (coupon, money) = (session.client.coupon(id).await?, &session.money);
    let fields = Fields::default()
        .with("Coupon", id)
        .with("User", coupon.user)
        .with("State", output::name(&coupon.state))
        .with(
            "Left",
            format!("{} of {}", money.amount(coupon.remaining), money.amount(coupon.amount)),
        )
        .with("Expires", coupon.expires_at)
        .with("Template", coupon.template)
        .maybe("Held by", coupon.held_by);
    session.print(&coupon, fields)
}

impl Template {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let template = hongbao_types::Template {
            valid_secs: self.valid_secs,
            valid_until: self.valid_until,
            single_use: self.single_use.then_some(true),
            max_per_checkout: self.max_per_checkout,
            min_spend: money.parse_optional("--min-spend", self.min_spend.as_deref())?,
            merchants: Some(self.merchant).filter(|merchants| !merchants.is_empty()),
            reference: self.keyed.reference,
        };
        let Answer { value, replayed } =
            client.create_coupon_template(&template, self.keyed.key.as_deref()).await?;
        let TemplateView { id, template } = &value;
        let fields = Fields::default()
            .with("Template", id)
            .maybe("Good for", template.valid_secs.map(|secs| format!("{secs} s")))
            .maybe("Good until", template.valid_until)
            .maybe("Single use", template.is_single_use().then_some("yes"))
            .maybe("Most on a bill", template.max_per_checkout)
            .maybe("Least spend", template.min_spend.map(|amount| money.amount(amount)))
            .maybe("Merchants", template.merchants.as_ref().map(output::commas));
        session.print(&value, fields.replayed(replayed))
    }
}

impl List {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let coupons = client.coupons_in(&self.user, self.state, &self.paged.into()).await?;
        session.print_list(&coupons, ["Coupon", ">Left", ">Won", "Expires"], |coupon| {
            let [left, won] = [coupon.remaining, coupon.amount].map(|amount| money.amount(amount));
            [coupon.id.to_string(), left, won, coupon.expires_at.to_string()]
        })
    }
}

impl Redeem {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let checkout = Checkout {
            user: self.user,
            merchant: self.merchant,
            amount: money.parse("AMOUNT", &self.amount)?,
            coupons: Some(self.coupon).filter(|coupons| !coupons.is_empty()),
            reference: self.keyed.reference,
            hold_secs: self.hold_secs,
        };
        if self.dry_run {
            let quote = client.quote(&checkout).await?;
            let fields = Fields::default().with("Dry run", "nothing was spent");
            return session.print(&quote, with_quote(fields, &quote, money));
        }
        let Answer { value, replayed } =
            client.redeem(&checkout, self.keyed.key.as_deref()).await?;
        session.print(&value, describe(&value, money).replayed(replayed))
    }
}

impl Refund {
    async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let amount = money.parse("AMOUNT", &self.amount)?;
        let refund = Transfer { amount, reference: self.keyed.reference };
        let Answer { value, replayed } =
            client.refund_redemption(self.redemption, &refund, self.keyed.key.as_deref()).await?;
        let fields = Fields::default()
            .with("Refund", value.id)
            .with("Amount", money.amount(value.amount))
            .with("Cash", format!("{}, for you to give back", money.amount(value.cash)));
        let fields = with_parts(fields, &value.coupons, money)
            .maybe("To sponsors", money.unless_zero(value.expired));
        session.print(&value, fields.replayed(replayed))
    }
}

fn describe(redemption: &Redemption, money: &Money) -> Fields {
    let fields = Fields::default()
        .with("Redemption", redemption.id)
        .with("State", output::name(&redemption.state))
        .maybe("Until", redemption.due_at());
    with_quote(fields, &redemption.paid, money)
        .maybe("Refunded", money.unless_zero(redemption.refunded))
        .maybe("Reference", redemption.reference.as_deref())
}

fn with_quote(fields: Fields, quote: &Quote, money: &Money) -> Fields {
    let fields = fields
        .with("User", quote.user)
        .with("Merchant", quote.merchant)
        .with("Amount", money.amount(quote.amount))
        .with("Covered", money.amount(quote.covered))
        .with("Due", money.amount(quote.due));
    with_parts(fields, &quote.coupons, money)
}

fn with_parts(fields: Fields, parts: &[CouponPart], money: &Money) -> Fields {
    let part = |CouponPart { id, amount, unused }: &CouponPart| {
        let unused = unused.and_then(|unused| money.unless_zero(unused));
        let rest =
            unused.map(|unused| format!(", and {unused} to its sponsor")).unwrap_or_default();
        format!("{id}: {}{rest}", money.amount(*amount))
    };
    fields.maybe("Coupon", parts.iter().map(part))
}
