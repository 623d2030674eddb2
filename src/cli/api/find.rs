//! `find`.

use anyhow::Result;
use hongbao_client::Error;
use hongbao_types::{EnvelopeFilter, EnvelopeState, List, ListOptions, SaleFilter, Text, UserId};

use super::{Paged, Session, output, sale, word};

#[derive(clap::Subcommand)]
pub enum Find {
    /// Envelopes, by payment, reference or state
    Envelopes {
        #[arg(long, value_name = "ID")]
        payment_id: Option<Text>,
        #[arg(long, value_name = "TEXT")]
        reference: Option<Text>,
        /// scheduled, open or frozen
        #[arg(long, value_parser = word::<EnvelopeState>)]
        state: Option<EnvelopeState>,
        /// With --state: only those with at least so many shares
        #[arg(long, value_name = "N")]
        count_min: Option<u64>,
        #[command(flatten)]
        paged: Paged,
    },
    /// Sales, by reference or state
    Sales {
        #[arg(long, value_name = "TEXT")]
        reference: Option<Text>,
        /// scheduled, open or frozen
        #[arg(long, value_parser = word::<EnvelopeState>)]
        state: Option<EnvelopeState>,
        #[command(flatten)]
        paged: Paged,
    },
    /// Redemptions, by reference
    Redemptions {
        #[arg(long, value_name = "TEXT")]
        reference: Text,
        #[command(flatten)]
        paged: Paged,
    },
    /// A user's orders in all sales
    Orders {
        user: UserId,
        #[command(flatten)]
        paged: Paged,
    },
    /// The shares that a user has won, and that are not in their history yet
    Pending { user: UserId },
}

impl Find {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        match self {
            Self::Envelopes { payment_id, reference, state, count_min, paged } => {
                let filter = EnvelopeFilter { payment_id, reference, state, count_min };
                let found =
                    first_found(paged, async |list| client.find_envelopes(&filter, list).await)
                        .await?;
                session.print_list(
                    &found,
                    ["Envelope", "State", "Sender", ">Total", ">Claimed"],
                    |it| {
                        let claimed = format!("{} of {}", it.claimed_count, it.terms.count);
                        [
                            it.id.to_string(),
                            output::name(&it.state),
                            it.terms.sender.to_string(),
                            money.amount(it.terms.total),
                            claimed,
                        ]
                    },
                )
            }
            Self::Sales { reference, state, paged } => {
                let filter = SaleFilter { reference, state };
                let found =
                    first_found(paged, async |list| client.find_sales(&filter, list).await).await?;
                session.print_list(&found, ["Sale", "State", ">Stock", ">Held", ">Sold"], |it| {
                    let [stock, held, sold] =
                        [it.terms.stock, it.held, it.sold].map(|n| n.to_string());
                    [it.id.to_string(), output::name(&it.state), stock, held, sold]
                })
            }
            Self::Redemptions { reference, paged } => {
                let found = client.find_redemptions(Some(reference), &paged.into()).await?;
                session.print_list(
                    &found,
                    ["Redemption", "State", "User", "Merchant", ">Covered"],
                    |it| {
                        let (user, merchant) =
                            (it.paid.user.to_string(), it.paid.merchant.to_string());
                        [
                            it.id.to_string(),
                            output::name(&it.state),
                            user,
                            merchant,
                            money.amount(it.paid.covered),
                        ]
                    },
                )
            }
            Self::Orders { user, paged } => session.print_list(
                &client.orders_of(&user, &paged.into()).await?,
                sale::HEADINGS,
                sale::row,
            ),
            Self::Pending { user } => {
                let shares = List { items: client.pending_shares(&user).await?, next: None };
                session.print_list(&shares, ["Share", ">Amount", "Time"], |it| {
                    [it.id.to_string(), money.amount(it.amount), it.claimed_at.to_string()]
                })
            }
        }
    }
}

/// A search may give empty pages before it finds anything, and those would read as "none".
async fn first_found<T>(
    paged: Paged,
    find: impl AsyncFn(&ListOptions) -> Result<List<T>, Error>,
) -> Result<List<T>, Error> {
    let mut list: ListOptions = paged.into();
    loop {
        let page = find(&list).await?;
        if !page.items.is_empty() || page.next.is_none() {
            return Ok(page);
        }
        list.cursor = page.next;
    }
}
