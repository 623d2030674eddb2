//! Lists the envelopes and the sales that match a filter, newest first.
//!
//! An index only proposes ids. Each is then shown by its home daemon, and checked against the filter.

use std::{cmp::Reverse, sync::Arc};

use futures_util::future::{join_all, try_join_all};
use hongbao_client::Outgoing;
use hongbao_mysql::{Failure, replica::Reader, search};
use hongbao_protocol::{envelope, sale};
use hongbao_rules::{
    format::RowState,
    ledger::{Mark, Marked},
};
use hongbao_types::{
    Code, EnvelopeFilter, EnvelopeState, Id, List, Paging, Refusal, SaleFilter, Text, Time,
    filtered_cursor,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Handles;

/// Bounds the ids that one call looks at. Its list may then be short, and goes on from its cursor.
const SCAN_MAX: usize = 2_048;
const STEP_MIN: usize = 128;

pub struct Search {
    marked: Marked,
    payment_id: Option<Text>,
    reference: Option<Text>,
    state: Option<EnvelopeState>,
    count_min: u64,
}

/// The fields of an envelope or a sale that a filter looks at.
#[derive(Deserialize)]
struct Shown {
    state: EnvelopeState,
    created_at: Time,
    #[serde(default)]
    count: u64,
}

/// When an envelope or a sale was made, and its JSON.
type Found = (Time, Box<RawValue>);

impl From<EnvelopeFilter> for Search {
    fn from(EnvelopeFilter { payment_id, reference, state, count_min }: EnvelopeFilter) -> Self {
        Self {
            marked: Marked::Envelope,
            payment_id,
            reference,
            state,
            count_min: count_min.unwrap_or(0),
        }
    }
}

impl From<SaleFilter> for Search {
    fn from(SaleFilter { reference, state }: SaleFilter) -> Self {
        Self { marked: Marked::Sale, payment_id: None, reference, state, count_min: 0 }
    }
}

/// The cursor is the last id that was looked at.
pub async fn find(
    daemon: &Arc<Handles>,
    filter: impl Into<Search> + Serialize + Clone,
    Paging { limit, cursor }: Paging<Id>,
) -> Result<List<Box<RawValue>>, Refusal> {
    let (search, mut before) = (filter.clone().into(), cursor.map_or(u64::MAX, Id::bits));
    let (mut items, mut scanned) = (Vec::new(), 0);
    while scanned < SCAN_MAX {
        let step = if scanned == 0 { limit + 1 } else { limit.max(STEP_MIN) };
        let ids = search.propose(daemon, before, step).await?;
        for (id, item) in ids.iter().zip(search.show(daemon, &ids).await?) {
            if item.is_some() && items.len() == limit {
                return Ok(page(items, Some(filtered_cursor(before, &filter))));
            }
            items.extend(item);
            before = id.bits();
        }
        if ids.len() < step {
            return Ok(page(items, None));
        }
        scanned += step;
    }
    Ok(page(items, Some(filtered_cursor(before, &filter))))
}

/// Within a day, ids sort by SET and by kind before time. So each page is sorted again.
fn page(mut found: Vec<Found>, next: Option<String>) -> List<Box<RawValue>> {
    found.sort_by_key(|(created_at, _)| Reverse(*created_at));
    List { items: found.into_iter().map(|(_, json)| json).collect(), next }
}

impl Search {
    /// The marks that stand for the state and the size, and that ended things no longer need.
    fn passing_marks(&self) -> Vec<Mark> {
        match self.state {
            Some(EnvelopeState::Scheduled) => vec![Mark::scheduled(self.marked)],
            Some(EnvelopeState::Open) if self.count_min >= Mark::COUNT_MIN => {
                Mark::sizes_from(self.count_min.min(u32::MAX.into())).collect()
            }
            _ => Vec::new(),
        }
    }

    async fn propose(
        &self,
        daemon: &Handles,
        before: u64,
        limit: usize,
    ) -> Result<Vec<Id>, Refusal> {
        let marked = async |marks: Vec<Mark>| {
            let marks = &marks;
            daemon.list(|ledger| async move { ledger.marked(marks, before, limit).await }).await
        };
        if let Some(payment_id) = &self.payment_id {
            let read = |ledger: Reader| async move { ledger.funded_by(payment_id).await };
            return Ok(Vec::from_iter(daemon.list(read).await?.filter(|id| id.bits() < before)));
        }
        if let Some(reference) = &self.reference {
            return marked(vec![Mark::reference(self.marked, reference)]).await;
        }
        let marks = self.passing_marks();
        if !marks.is_empty() {
            return marked(marks).await;
        }

        let is_frozen = self.state == Some(EnvelopeState::Frozen);
        let (state, sets) =
            (if is_frozen { RowState::Frozen } else { RowState::Open }, daemon.sets.all());
        let in_sets = sets.iter().map(|set| {
            daemon.list_from(&set.replicas, move |reader| async move {
                match self.marked {
                    Marked::Sale => reader.sales_in(set.number, state, before, limit).await,
                    _ => reader.envelopes_in(state, before, limit).await,
                }
            })
        });
        let mut ids = try_join_all(Vec::from_iter(in_sets)).await?.concat();
        if is_frozen && self.marked == Marked::Envelope {
            ids.extend(marked(vec![Mark::FROZEN]).await?);
        }
        ids.sort_unstable_by(|a, b| b.cmp(a));
        ids.dedup();
        ids.truncate(limit);
        Ok(ids)
    }

    /// For each id, its JSON if it matches. Marks that can never match again are deleted on the way.
    async fn show(&self, daemon: &Arc<Handles>, ids: &[Id]) -> Result<Vec<Option<Found>>, Refusal> {
        let marks = self.passing_marks();
        // Reading a large log that has ended would take far longer than reading its row.
        let wanted =
            if marks.is_empty() { ids.to_vec() } else { daemon.read(unended(daemon, ids)).await? };
        let route = if self.marked == Marked::Sale {
            &sale::routes::Sale
        } else {
            &envelope::routes::Envelope
        };
        let calls = ids.iter().map(async |id| match wanted.contains(id) {
            true => daemon.call(Outgoing::to(route).path_value(id)).await.map(Some),
            false => Ok(None),
        });
        let (mut items, mut stale) = (Vec::new(), Vec::new());
        for (id, shown) in ids.iter().zip(join_all(Vec::from_iter(calls)).await) {
            let json: Option<Box<RawValue>> = match shown {
                // It has not reached its SET yet, or its log is quarantined.
                Err(refusal) if matches!(refusal.code, Code::NotFound | Code::Frozen) => None,
                shown => shown?,
            };
            let shown =
                json.as_ref().and_then(|json| serde_json::from_str::<Shown>(json.get()).ok());
            let state = shown.as_ref().map(|shown| shown.state);
            let has_started =
                self.state == Some(EnvelopeState::Scheduled) && state == Some(EnvelopeState::Open);
            stale.extend((has_started || !wanted.contains(id)).then_some(*id));
            let is_match = |it: &Shown| {
                self.state.is_none_or(|state| state == it.state) && it.count >= self.count_min
            };
            items.push(shown.filter(is_match).map(|it| it.created_at).zip(json));
        }
        if !stale.is_empty() {
            // If this fails, the next search tries again.
            _ = daemon.read(search::unmark(&daemon.ledger, &marks, &stale)).await;
        }
        Ok(items)
    }
}

async fn unended(daemon: &Handles, ids: &[Id]) -> Result<Vec<Id>, Failure> {
    let mut unended = Vec::new();
    for group in ids.chunk_by(|a, b| a.log(0).set() == b.log(0).set()) {
        match daemon.sets.get(group[0].log(0).set()) {
            Some(set) => unended.extend(search::unended(&set.database, group).await?),
            None => unended.extend(group),
        }
    }
    Ok(unended)
}
