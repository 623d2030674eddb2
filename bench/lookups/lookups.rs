//! Times each look-up over HTTP, one call at a time, and prints its row.

use std::time::Instant;

use anyhow::{Result, ensure};
use hongbao::domain::Time;
use serde_json::{Value, json};
use ureq::Agent;

use crate::{
    data::{Data, HEAVY, LARGE_COUNT, ORDINARY, amount_of},
    stack::Daemon,
    verdict,
};

const TARGET_MS: f64 = 25.0;
/// The default length of a list.
const PAGE: usize = 100;
const PEEKS: usize = 1_000;
const PEEK_SAMPLES: usize = 5;

pub struct Timer {
    agent: Agent,
    address: String,
    authorization: String,
    samples: u32,
    pub wrong_answers: u32,
}

impl Timer {
    pub fn new(daemon: &Daemon, samples: u32) -> Self {
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build();
        Self {
            agent: agent.into(),
            address: daemon.http_address.clone(),
            authorization: format!("Bearer {}", daemon.hongbao.api_key),
            samples,
            wrong_answers: 0,
        }
    }

    pub fn lookups(&mut self, data: &Data) {
        println!("\nThe first time is cold. A list is read until it has {PAGE} items or ends.\n");
        println!(
            "| Look-up | First, ms | Median, ms | Slowest, ms | Median under {TARGET_MS} ms |"
        );
        println!("|---|--:|--:|--:|---|");
        self.searches(data);
        self.history("the heavy user", HEAVY, &data.counts.heavy);
        self.history("an ordinary user", ORDINARY, &data.counts.ordinary);
        self.finance(data);
    }

    fn searches(&mut self, data: &Data) {
        let n = data.small.len() / 3;
        let id = json!(data.small[n].id);
        self.list("envelope by payment", &format!("envelopes?payment_id=pay-{n}"), 1, ("id", &id));
        self.list(
            "envelope by reference",
            &format!("envelopes?reference=chat-{n}"),
            1,
            ("id", &id),
        );
        self.list(
            "sale by reference",
            "sales?reference=sale-7",
            1,
            ("reference", &json!("sale-7")),
        );
        for (things, states) in
            [("envelopes", &["open", "scheduled", "frozen"][..]), ("sales", &["open", "scheduled"])]
        {
            for state in states {
                let (name, path) = (format!("{state} {things}"), format!("{things}?state={state}"));
                self.list(&name, &path, PAGE, ("state", &json!(state)));
            }
        }
        self.list("frozen sales, of which there are none", "sales?state=frozen", 0, ("id", &id));
        for count_min in [100, 1_000] {
            let name = format!("open envelopes of {count_min} shares or more");
            let path = format!("envelopes?state=open&count_min={count_min}");
            self.list(&name, &path, PAGE, ("count", &json!(LARGE_COUNT)));
        }
        let path = format!("users/{ORDINARY}/orders?");
        self.list("a user's orders", &path, PAGE, ("user", &json!(ORDINARY)));
    }

    /// `wins` has the time of each of the user's shares.
    fn history(&mut self, who: &str, user: &str, wins: &[Time]) {
        let mut wins = wins.to_vec();
        wins.sort_unstable();
        let (from, to) = (wins[wins.len() / 4], wins[wins.len() / 2]);
        let within = wins.iter().filter(|at| (from..to).contains(at)).count();
        let span = format!("from={from}&to={to}");
        for (name, query, count) in
            [("summary", "", wins.len()), ("summary of a span", &span, within)]
        {
            let received = json!({"count": count, "amount": amount_of(count as u64)});
            let path = format!("users/{user}/summary?{query}");
            self.one(&format!("{who}: {name}"), &path, ("received", &received));
        }
        let path = format!("users/{user}/entries?kind=claim&{span}");
        self.list(
            &format!("{who}: claims of a span"),
            &path,
            within.min(PAGE),
            ("user", &json!(user)),
        );
        self.row(&format!("{who}: entries of a span"), |timer| {
            let (items, ms) = timer.page(&format!("users/{user}/entries?{span}"))?;
            ensure!(items.len() >= within.min(PAGE), "only {} items", items.len());
            Ok(ms)
        });
    }

    fn finance(&mut self, Data { span: [from, to], counts, .. }: &Data) {
        self.list("failed payouts", "payouts?state=failed", PAGE, ("payout", &json!("failed")));
        for (money, claims) in
            [("wallet", counts.wallet_claims), ("external", counts.external_claims)]
        {
            let query = format!("from={from}&to={to}&money={money}");
            let (name, claimed) = (format!("statement of {money} money"), json!(amount_of(claims)));
            self.one(&name, &format!("statement?{query}"), ("claimed", &claimed));
            let name = format!("the first page of {money} entries");
            self.list(&name, &format!("entries?{query}"), PAGE, ("money", &json!(money)));
        }
        let path = format!("entries?from={from}&to={to}");
        self.list("the first page of all entries", &path, PAGE, ("coupon", &Value::Null));
        let path = format!("users/{ORDINARY}/pending-shares?");
        self.list("pending shares, with all posted", &path, 0, ("id", &Value::Null));
    }

    pub fn pending_shares(&mut self, backlog: u64) {
        let name = format!("pending shares, among {backlog} that wait");
        self.list(
            &name,
            &format!("users/{ORDINARY}/pending-shares?"),
            1,
            ("user", &json!(ORDINARY)),
        );
    }

    /// The peeks are at different envelopes, as a chat's bubbles are.
    pub fn peeks(&self, data: &Data) -> Result<()> {
        let envelopes = &data.small[data.small.len() - PEEKS..];
        let mut peeks: Vec<_> = envelopes.iter().map(|it| it.peek_by(ORDINARY)).collect();
        peeks.iter_mut().zip(envelopes).for_each(|(peek, it)| peek["envelope"] = json!(it.id));
        let (batch, mut singles_ms, mut batches_ms) = (json!({"peeks": peeks}), vec![], vec![]);
        for _ in 0..PEEK_SAMPLES {
            let peeks = envelopes.iter().map(|it| {
                self.call(&format!("envelopes/{}/peek", it.id), Some(&it.peek_by(ORDINARY)))
            });
            let (singles, times): (Vec<_>, Vec<_>) = peeks.collect::<Result<_>>()?;
            let (answer, ms) = self.call("peeks", Some(&batch))?;
            ensure!(
                answer["results"] == json!(singles),
                "a batch of peeks differs from single ones"
            );
            singles_ms.push(times.iter().sum());
            batches_ms.push(ms);
        }
        let (singles, batch) = (median(&mut singles_ms), median(&mut batches_ms));
        println!(
            "\n| {PEEKS} single peeks, ms | One batch, ms | Ratio | At most a tenth |\n|--:|--:|--:|---|"
        );
        let ratio = batch / singles;
        println!("| {singles:.1} | {batch:.1} | {ratio:.3} | {} |", verdict(ratio <= 0.1));
        Ok(())
    }

    /// The answer must have this value in this field.
    fn one(&mut self, name: &str, path: &str, (field, value): (&str, &Value)) {
        self.row(name, |timer| {
            let (answer, ms) = timer.call(path, None)?;
            ensure!(answer[field] == *value, "{field} is not {value} in {answer}");
            Ok(ms)
        });
    }

    /// The list must have `count` items, each with this value in this field.
    fn list(&mut self, name: &str, path: &str, count: usize, (field, value): (&str, &Value)) {
        self.row(name, |timer| {
            let (items, ms) = timer.page(path)?;
            ensure!(items.len() == count, "{} items, not {count}", items.len());
            ensure!(
                items.iter().all(|item| item[field] == *value),
                "{field} is not always {value}"
            );
            Ok(ms)
        });
    }

    /// A wrong answer does not end the run, because the filling took minutes.
    fn row(&mut self, name: &str, look_up: impl Fn(&Self) -> Result<f64>) {
        match (0..=self.samples).map(|_| look_up(self)).collect::<Result<Vec<_>>>() {
            Ok(mut times) => {
                let first = times.remove(0);
                let (median, slowest) = (median(&mut times), times[times.len() - 1]);
                let verdict = verdict(median < TARGET_MS);
                println!("| {name} | {first:.1} | {median:.1} | {slowest:.1} | {verdict} |");
            }
            Err(error) => {
                self.wrong_answers += 1;
                println!("| {name} | | | | **wrong**: {error:#} |");
            }
        }
    }

    /// A search may answer with a short page, which must not count as a quick one.
    fn page(&self, path: &str) -> Result<(Vec<Value>, f64)> {
        let (mut items, mut total_ms, mut target) = (Vec::new(), 0.0, path.to_owned());
        loop {
            let (mut page, ms) = self.call(&target, None)?;
            items.extend(serde_json::from_value::<Vec<_>>(page["items"].take())?);
            total_ms += ms;
            let Some(next) = page["next"].as_str().filter(|_| items.len() < PAGE) else {
                return Ok((items, total_ms));
            };
            let cursor = serde_urlencoded::to_string([("cursor", next)])?;
            target = format!("{path}&limit={}&{cursor}", PAGE - items.len());
        }
    }

    /// The answer, and the milliseconds until its last byte.
    fn call(&self, path: &str, body: Option<&Value>) -> Result<(Value, f64)> {
        let request = http::Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("http://{}/v1/{path}", self.address))
            .header("Authorization", &self.authorization)
            .header("Content-Type", "application/json")
            .body(body.map(ToString::to_string).unwrap_or_default())?;
        let started = Instant::now();
        let mut response = self.agent.run(request)?;
        let text = response.body_mut().read_to_string()?;
        let ms = started.elapsed().as_secs_f64() * 1e3;
        ensure!(response.status().is_success(), "{text}");
        Ok((serde_json::from_str(&text)?, ms))
    }
}

/// Sorts the times.
fn median(times: &mut [f64]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
