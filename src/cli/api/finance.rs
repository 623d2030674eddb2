//! `statement` and `payout`.

use anyhow::{Result, ensure};
use hongbao_types::{MoneyKind, PayoutReport, PayoutReports, PayoutState, Text};

use super::{
    Between, Paged, Session,
    output::{self, Fields},
    word,
};

#[derive(clap::Args)]
pub struct Statement {
    #[command(flatten)]
    span: Between,
    /// Only wallet, external or coupons
    #[arg(long, value_name = "KIND", value_parser = word::<MoneyKind>)]
    money: Option<MoneyKind>,
}

#[derive(clap::Subcommand)]
pub enum Payout {
    /// Report what became of entries that you pay out
    Report {
        /// paid or failed
        #[arg(value_parser = word::<PayoutState>)]
        state: PayoutState,
        /// The entries' ids, up to 1,000
        #[arg(required = true, value_name = "ID")]
        ids: Vec<Text>,
        #[arg(long, value_name = "TEXT")]
        reason: Option<Text<0>>,
    },
    /// List the payouts that failed and are not paid yet
    Failed(Paged),
}

impl Statement {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let statement =
            session.client.statement_of(self.span.from, self.span.to, self.money).await?;
        let show = |units: i128| session.money.show(units);
        let fields = Fields::default()
            .with("Span", format!("{} to {}", statement.from, statement.to))
            .with("Opening", show(statement.opening))
            .with("Funded", show(statement.funded))
            .with("Claimed", show(statement.claimed))
            .with("Refunded", show(statement.refunded))
            .with("Closing", show(statement.closing))
            .with(
                "Complete",
                if statement.complete { "yes" } else { "no, these may still change" },
            );
        session.print(&statement, fields)
    }
}

impl Payout {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Report { state, ids, reason } => {
                let items =
                    ids.into_iter().map(|id| PayoutReport { id, state, reason: reason.clone() });
                let answer = session
                    .client
                    .report_payouts(&PayoutReports { items: items.collect() })
                    .await?;
                let rows = answer.results.iter().map(|it| {
                    [
                        it.id.to_string(),
                        it.detail.as_deref().map_or_else(|| output::name(&it.state), String::from),
                    ]
                });
                session.print(&answer, output::list(["Entry", "Result"], rows, None))?;
                let refused = answer.results.iter().filter(|it| it.code.is_some()).count();
                ensure!(refused == 0, "{refused} of the reports were refused");
                Ok(())
            }
            Self::Failed(paged) => {
                let failed = session.client.failed_payouts(&paged.into()).await?;
                session.print_list(
                    &failed,
                    ["Entry", "User", ">Amount", "Failed", "Reason"],
                    |it| {
                        let reason = it.reason.as_deref().unwrap_or_default().into();
                        let amount = session.money.show(it.entry.amount);
                        [
                            it.entry.id.clone(),
                            it.entry.user.to_string(),
                            amount,
                            it.failed_at.to_string(),
                            reason,
                        ]
                    },
                )
            }
        }
    }
}
