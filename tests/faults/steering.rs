//! An operator who amends an envelope amid its claims, and what must become of each payment.

use std::{
    collections::{BTreeMap, HashMap},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use hongbao::domain::{Code, EntryKind, EnvelopeView, Terms};
use tokio::time::sleep;

use crate::{
    crowd::MEAN_SHARE,
    load::Clients,
    support::{Daemon, Fields, Session, Value, fresh_key, json},
};

/// Few enough that the crowd still empties the envelope.
const AMENDMENTS_MAX: usize = 8;
const PAUSE_MAX: Duration = Duration::from_millis(100);

/// What the operator was told about one envelope.
#[derive(Default)]
pub struct Steered {
    /// The amendments that were taken, in order.
    pub taken: Vec<Value>,
    /// The terms in the last answer.
    pub terms: Option<Terms>,
    /// The amount of a top-up that found the envelope ended.
    pub too_late: Option<u64>,
}

/// An envelope's sends and refunds, each by its amendment's number. The first payment has 0.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Payments {
    paid: BTreeMap<usize, u64>,
    pub refunded: BTreeMap<usize, u64>,
}

pub async fn run(clients: &Clients, envelope: &EnvelopeView, has_ended: &AtomicBool) -> Steered {
    let path = format!("/v1/envelopes/{}/amendments", envelope.id);
    let mut steered = Steered::default();
    while steered.taken.len() < AMENDMENTS_MAX && !has_ended.load(SeqCst) {
        let changes = prepare(clients, &envelope.terms).await;
        let answer = clients.persistent.post::<EnvelopeView>(&path, &changes, None).await;
        match answer.map_err(|error| error.code) {
            Ok(answer) => {
                steered.taken.push(changes);
                steered.terms = Some(answer.value.terms);
            }
            Err(Code::SoldOut | Code::Expired | Code::Cancelled) => {
                steered.too_late = changes["add_total"].as_u64();
                break;
            }
            // The earlier end has passed already.
            Err(Code::InvalidRequest) if changes["reference"] == "earlier" => {}
            Err(code) => panic!("{path} {changes} was refused with {code}"),
        }
        sleep(rand::random_range(Duration::ZERO..PAUSE_MAX)).await;
    }
    steered
}

/// Picks an amendment, and funds it if it is a top-up.
async fn prepare(clients: &Clients, terms: &Terms) -> Value {
    match rand::random_range(0..8) {
        0 => json!({"win_rate": f64::from(rand::random_range(2..=4)) / 4.0}),
        1 => json!({"release_per_sec": rand::random_range(500..5_000)}),
        2 => json!({"expires_at": terms.starts_at.plus_secs(1), "reference": "earlier"}),
        3 => json!({"expires_at": terms.expires_at.plus_secs(rand::random_range(1..1_000))}),
        _ => {
            let count = rand::random_range(1..20);
            let top_up = json!({"add_total": count * MEAN_SHARE, "add_count": count});
            if terms.is_external() {
                return top_up.with(json!({"payment_id": fresh_key()}));
            }
            let deposit = json!({"amount": top_up["add_total"]});
            clients.create(&format!("/v1/users/{}/deposits", terms.sender), deposit).await;
            top_up
        }
    }
}

/// All sends and refunds, by envelope.
pub fn stored_payments(ledger: &mut Session) -> HashMap<u64, Payments> {
    let (send, refund) = (EntryKind::Send as u8, EntryKind::Refund as u8);
    let rows: Vec<(u64, u8, usize, u64)> = ledger.rows(&format!(
        "SELECT source, kind, attempt, ABS(amount) FROM entries WHERE kind IN ({send}, {refund})"
    ));
    let mut stored = HashMap::<_, Payments>::new();
    for (envelope, kind, number, amount) in rows {
        let Payments { paid, refunded } = stored.entry(envelope).or_default();
        let earlier = if kind == send { paid } else { refunded }.insert(number, amount);
        assert_eq!(earlier, None, "payment {number} of {envelope} has two entries of one kind");
    }
    stored
}

impl Steered {
    /// The envelope lists just the amendments that were taken, and has the terms that they give.
    pub fn check_terms(&self, daemon: &Daemon, sent: &EnvelopeView) {
        let path = format!("/v1/envelopes/{}", sent.id);
        let listed = daemon.list(&format!("{path}/amendments"));
        assert_eq!(listed.len(), self.taken.len(), "the amendments of {}", sent.id);
        let mut expected = json!(sent);
        for (listed, taken) in listed.iter().zip(&self.taken) {
            assert_eq!(*listed, listed.with(taken.clone()));
            expected = expected.with(taken.clone());
            for (term, added) in [("total", "add_total"), ("count", "add_count")] {
                expected[term] = json!(expected.int(term) + taken[added].as_i64().unwrap_or(0));
            }
        }
        let shown = daemon.get(&path).expect(200);
        for term in ["total", "count", "win_rate", "release_per_sec", "expires_at"] {
            assert_eq!(shown[term], expected[term], "`{term}` of {}", sent.id);
        }
    }

    /// What is `left` went back to the latest payment first, and a late top-up went back whole.
    pub fn check_payments(&self, sent: &EnvelopeView, mut left: u64, stored: &Payments) {
        let mut due = Payments::default();
        let top_ups =
            (1..).zip(&self.taken).filter_map(|(n, it)| Some((n, it["add_total"].as_u64()?)));
        due.paid.extend(top_ups.chain([(0, sent.terms.total.units())]));
        for (&number, &amount) in due.paid.iter().rev() {
            let refund = amount.min(left);
            due.refunded.extend((refund > 0).then_some((number, refund)));
            left -= refund;
        }
        // A wallet need not be debited at all, but outside money has been paid already.
        let number = self.taken.len() + 1;
        if let Some(amount) = self.too_late
            && (sent.terms.is_external() || stored.paid.contains_key(&number))
        {
            due.paid.insert(number, amount);
            due.refunded.insert(number, amount);
        }
        assert_eq!(*stored, due, "the payments of {}", sent.id);
    }
}
