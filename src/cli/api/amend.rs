//! `amend` and `amendments`.

use anyhow::Result;
use hongbao_client::Answer;
use hongbao_types::{Amount, Id, NewAmendment, ReleaseRate, Text, Time};
use serde_json::{Value, json};

use super::{
    Keyed, Paged, Session,
    envelope::{describe, prizes, rate},
    money::{self, Money},
    output,
};

#[derive(clap::Args)]
pub struct Amend {
    /// The envelope's id
    envelope: Id,
    #[arg(long, value_name = "AMOUNT", help = format!("A top-up. {}", money::HELP))]
    add_total: Option<String>,
    /// How many shares the top-up adds
    #[arg(long, value_name = "N")]
    add_count: Option<u64>,
    /// A tier of prizes that the top-up adds, such as 8.88x100; repeat it for each tier
    #[arg(long, value_name = "AMOUNTxCOUNT")]
    add_prize: Vec<String>,
    /// The new payment that funds the top-up, if the envelope was sent with one
    #[arg(long, value_name = "ID")]
    payment_id: Option<Text>,
    /// The chance that an attempt wins, from 0 to 1
    #[arg(long, value_name = "RATE", value_parser = rate)]
    win_rate: Option<f64>,
    /// How many shares come out each second from now on; it may be a fraction
    #[arg(long, value_name = "N")]
    release_per_sec: Option<ReleaseRate>,
    /// The new end, such as 2027-02-05T21:00:00+08:00
    #[arg(long, value_name = "TIME")]
    expires_at: Option<Time>,
    #[command(flatten)]
    keyed: Keyed,
}

#[derive(clap::Args)]
pub struct Amendments {
    /// The envelope's or sale's id
    id: Id,
    #[command(flatten)]
    paged: Paged,
}

impl Amend {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Session { client, money, .. } = session;
        let changes = NewAmendment {
            add_total: money.parse_optional("--add-total", self.add_total.as_deref())?,
            add_count: self.add_count,
            add_prizes: prizes(money, "--add-prize", &self.add_prize)?,
            payment_id: self.payment_id,
            win_rate: self.win_rate,
            release_per_sec: self.release_per_sec,
            expires_at: self.expires_at,
            reference: self.keyed.reference,
        };
        let Answer { value, replayed } =
            client.amend(self.envelope, &changes, self.keyed.key.as_deref()).await?;
        session.print(&value, describe(&value, money).replayed(replayed))
    }
}

impl Amendments {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (client, paged) = (&session.client, self.paged.into());
        let headings = [">#", "Time", "Key", "Changes"];
        match self.id.is_sale() {
            true => session.print_list(
                &client.sale_amendments(self.id, &paged).await?,
                headings,
                |it| row(it.number, it.at, &it.key_name, json!(it.changes), &session.money),
            ),
            false => {
                session.print_list(&client.amendments(self.id, &paged).await?, headings, |it| {
                    row(it.number, it.at, &it.key_name, json!(it.changes), &session.money)
                })
            }
        }
    }
}

/// The changes go by their names in the API.
fn row(number: u32, at: Time, key_name: &str, changes: Value, money: &Money) -> [String; 4] {
    let amount = |units: &Value| money.amount(Amount::of(units.as_u64().unwrap_or_default()));
    let tier = |tier: &Value| format!("{} x {}", amount(&tier["amount"]), tier["count"]);
    let change = |(name, value): (&String, &Value)| match value {
        _ if name == "add_total" => format!("{name} {}", amount(value)),
        Value::Array(tiers) => format!("{name} {}", output::commas(tiers.iter().map(tier))),
        Value::String(text) => format!("{name} {text}"),
        _ => format!("{name} {value}"),
    };
    let changes = changes.as_object().into_iter().flatten().map(change);
    [number.to_string(), at.to_string(), key_name.into(), output::commas(changes)]
}
