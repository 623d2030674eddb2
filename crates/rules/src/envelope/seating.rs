//! Gathers the small envelopes of one ledger batch into [bundles](super::bundle).

use std::sync::Arc;

use hongbao_types::{Amount, Id, Kind, NewEnvelope, Pool, SetId, Terms};

use crate::{
    format::Record,
    ledger::{Action, LedgerRequest, batch::LedgerBatch},
};

/// In a batch with fewer small sends than this, each envelope gets a log of its own.
const SENDS_MIN: usize = 8;
/// These bound how much one envelope can slow down the claims and the loading of its bundle.
const SHARES_MAX: u64 = 100;
const RECIPIENTS_MAX: usize = 8;

/// The bundle that is being filled.
pub(crate) struct OpenBundle {
    first: Id,
    records: Vec<Record>,
}

pub(crate) fn should_bundle(requests: &[LedgerRequest]) -> bool {
    let is_small =
        |request: &&LedgerRequest| matches!(&request.action, Action::Send(send) if is_small(send));
    requests.iter().filter(is_small).count() >= SENDS_MIN
}

/// Whether an envelope may join a bundle. Such envelopes are usually emptied quickly.
pub(crate) fn is_small(send: &NewEnvelope) -> bool {
    send.count <= SHARES_MAX
        && send.total.units() <= Amount::MAX.units() / u64::from(Id::SEATS_MAX)
        && send.recipients.as_ref().is_none_or(|users| users.len() <= RECIPIENTS_MAX)
        && send.parts.is_none_or(|parts| parts == 1)
        && send.starts_at.is_none()
        && send.release_per_sec.is_none()
        && send.win_rate.is_none()
        && send.rounds.is_none()
}

impl LedgerBatch<'_> {
    /// Gives the envelope the next seat, and returns its id.
    pub(crate) fn seat(&mut self, set: SetId, terms: &Arc<Terms>) -> Id {
        let mut bundle = self.bundle.take().unwrap_or_else(|| OpenBundle {
            first: self.next_id(set, Kind::Envelope),
            records: Vec::new(),
        });
        let seat = bundle.records.len() as u8;
        let id = bundle.first.at_seat(seat);
        let record = Record::Envelope { terms: terms.clone(), pool: Pool::whole(terms) };
        bundle.records.push(Record::Seated(seat, Box::new(record)));
        self.bundle = Some(bundle);
        if seat + 1 == Id::SEATS_MAX {
            self.close_bundle();
        }
        id
    }

    pub(crate) fn close_bundle(&mut self) {
        if let Some(OpenBundle { first, records }) = self.bundle.take() {
            self.open_log(first.log(0), &records);
        }
    }
}
