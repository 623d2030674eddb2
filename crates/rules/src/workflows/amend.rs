//! Takes an envelope's amendment from the ledger to its logs, and its answer back to the ledger.
//!
//! An amendment that the ledger has accepted is never undone by a crash: any daemon finishes it. An
//! envelope's amendments reach it in the order of their numbers, so an old one never overrides a new.

use std::time::Duration;

use hongbao_types::{Code, Document, EnvelopeView, Id, NewAmendment, Refusal, Reply, Time};

use super::{Failure, Host, Ledger, LedgerStorage, campaign, expiry::is_ours};
use crate::{
    engine::{Command, TERMS_SPREAD},
    ledger::{Accepted, Action, AmendRequest, AmendmentRow, ReadSet, finish_amendments},
};

/// An amendment this old has been abandoned by the daemon that took it.
const ABANDONED_MS: i64 = 2_000;
const ROLL_FORWARD_EVERY: Duration = Duration::from_secs(1);
/// For how long to try again, after losing a race with another task or finishing earlier amendments.
const RETRY_MS_MAX: u64 = 4_000;
const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// What to ask of the ledger. Its reply goes to [`conclude`].
pub async fn prepare(
    host: &impl Host,
    envelope: Id,
    changes: NewAmendment,
    key_name: String,
) -> Result<Action, Refusal> {
    let lead = campaign::status(host, envelope).await?.swap_remove(0);
    let (terms, ending) = (lead.terms, lead.ending);
    Ok(Action::Amend(Box::new(AmendRequest { envelope, changes, key_name, terms, ending })))
}

/// The caller's answer. If the ledger accepted the amendment, this finishes it first.
pub async fn conclude(ledger: &Ledger<impl Host, impl LedgerStorage>, reply: Reply) -> Reply {
    let accepted = match reply {
        Reply::Document(answer) if answer.status == Accepted::STATUS => answer,
        refusal => return refusal,
    };
    let Ok(Accepted { id, number, .. }) = serde_json::from_slice(&accepted.body) else {
        return Code::Unknown.into();
    };
    match finish(ledger, id, number).await {
        Some(answer) => Document { replayed: accepted.replayed, ..answer }.into(),
        None => Code::Unknown.into(),
    }
}

/// Keeps finishing the amendments that were abandoned.
pub async fn roll_forward(ledger: &Ledger<impl Host, impl LedgerStorage>) {
    let Ledger { host, storage, .. } = ledger;
    loop {
        host.sleep(ROLL_FORWARD_EVERY).await;
        let before = Time(host.now().at.0 - ABANDONED_MS);
        let abandoned = storage.amendments_before(before).await.unwrap_or_else(|failure| {
            host.warn("cannot look for unfinished amendments", None, &failure);
            Vec::new()
        });
        for (at, envelope, number) in abandoned {
            if is_ours(&**host, envelope.log(0), at, before) {
                finish(ledger, envelope, number).await;
            }
        }
    }
}

/// The final answer of an amendment. `None` if it is still unfinished.
async fn finish(
    ledger: &Ledger<impl Host, impl LedgerStorage>,
    envelope: Id,
    number: u32,
) -> Option<Document> {
    let started_ms = ledger.host.now().tick_ms;
    while ledger.host.now().tick_ms - started_ms <= RETRY_MS_MAX {
        match try_finish(ledger, envelope, number).await {
            Ok(Some(answer)) => return Some(answer),
            Ok(None) | Err(Failure::Rejected { .. }) => ledger.host.sleep(RETRY_PAUSE).await,
            Err(failure) => {
                ledger.host.warn("cannot finish an amendment yet", None, &failure);
                break;
            }
        }
    }
    None
}

async fn try_finish(
    ledger: &Ledger<impl Host, impl LedgerStorage>,
    envelope: Id,
    number: u32,
) -> Result<Option<Document>, Failure> {
    let pending = ledger.storage.pending_amendments(envelope, number).await?;
    if pending.is_empty() {
        return ledger.storage.amendment_answer(envelope, number).await;
    }
    let answered = deliver(&*ledger.host, envelope, pending).await;
    let answered = answered.map_err(|refusal| Failure::Unavailable(refusal.to_string()))?;
    let own = answered.last().filter(|(row, _)| row.amendment.number == number);
    let own = own.map(|(_, answer)| answer.clone());
    let decide = |rows, now| (finish_amendments(answered, &rows, now), Vec::new());
    let mut wanted = ReadSet::default();
    wanted.coupons.sponsors.insert(envelope);
    ledger.transact(&wanted, decide).await?;
    Ok(own)
}

/// Returns each amendment with its answer, once every part and every daemon obeys those that landed.
async fn deliver(
    host: &impl Host,
    envelope: Id,
    pending: Vec<AmendmentRow>,
) -> Result<Vec<(AmendmentRow, Document)>, Refusal> {
    let (mut answered, mut must_wait) = (Vec::new(), false);
    for row in pending {
        let answer = match host
            .ask(envelope.log(0), Command::Amend(row.amendment.clone().into()))
            .await
        {
            Ok(Reply::Part(lead)) => {
                let changes = &row.amendment.changes;
                must_wait |= changes.win_rate.is_some()
                    || changes.release_per_sec.is_some()
                    || changes.expires_at.is_some()
                    || lead.terms.rounds.is_some();
                let parts = campaign::spread_terms(host, envelope, *lead).await?;
                let token = host.with_keys(|keys| keys.token(envelope));
                Document::created(&EnvelopeView::of_parts(envelope, token, &parts, host.now().at))
            }
            Err(refusal)
                if matches!(refusal.code, Code::SoldOut | Code::Expired | Code::Cancelled) =>
            {
                refusal_of(&row, refusal).into()
            }
            other => return Err(other.err().unwrap_or(Code::Unknown.into())),
        };
        answered.push((row, answer));
    }
    // Under old terms another daemon cannot grant a share, because its commit fails. It could refuse
    // one, though only by these four terms.
    if must_wait {
        host.sleep(TERMS_SPREAD).await;
    }
    Ok(answered)
}

fn refusal_of(row: &AmendmentRow, refusal: Refusal) -> Refusal {
    let money = match &row.amendment.changes {
        NewAmendment { payment_id: Some(_), .. } => "a `refund` event returns the whole payment",
        NewAmendment { add_total: Some(_), .. } => "the top-up is back in the sender's wallet",
        _ => return refusal,
    };
    refusal.code.because(format!("{}; {money}", refusal.detail))
}
