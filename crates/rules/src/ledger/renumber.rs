//! Gives fresh ids to new logs whose ids a SET already has.
//!
//! That happens when the ledger has lost commits, so that its serials went back and the SET's did
//! not. No caller has been answered with such an id, since an answer waits for its placement.

use std::collections::BTreeMap;

use hongbao_types::{Document, EnvelopeView, Id, SaleView, Time, UserId};

use super::{Counters, Rows};
use crate::format::{BadPage, Keyring, Mac, NewLog, Record};

pub struct Renumbering {
    /// The new values. Their `batch` is the id of the new placement.
    pub counters: Counters,
    pub logs: Vec<NewLog>,
    /// By old id.
    pub requests: BTreeMap<Id, Renumbered>,
}

/// One envelope or sale.
pub struct Renumbered {
    pub id: Id,
    pub answer: Document,
    /// Who paid, unless it is a sale.
    pub sender: Option<UserId>,
}

/// Renumbers all the logs of one placement, with ids of the day of `at` that come after `taken`.
pub fn renumber(
    logs: &[NewLog],
    rows: &Rows,
    taken: &[Id],
    at: Time,
    keys: &Keyring,
) -> Result<Renumbering, BadPage> {
    let mut counters = rows.counters.with_next_batch(rows.writer);
    for id in taken {
        let serial = counters.serial_of(id.kind());
        *serial += id.ahead_of(*serial);
    }
    let (mut renumbered, mut requests) = (Vec::new(), BTreeMap::new());
    for parts in logs.chunk_by(|a, b| a.page.log.id() == b.page.log.id()) {
        let old = parts[0].page.log.id();
        let new = old.renumbered(at, counters.take_serial(old.kind(), rows.writer));
        for new_log in parts {
            let records = keys.open(&new_log.page)?;
            let page = keys.sign(new.log(new_log.page.log.part()), 0, Mac::default(), &records);
            renumbered.push(NewLog { page, ..*new_log });
            for (seat, record) in records.iter().map(Record::unseated) {
                requests.insert(old.at_seat(seat), request(new.at_seat(seat), record, keys)?);
            }
        }
    }
    Ok(Renumbering { counters, logs: renumbered, requests })
}

fn request(id: Id, record: &Record, keys: &Keyring) -> Result<Renumbered, BadPage> {
    let (answer, sender) = match record {
        Record::Envelope { terms, .. } => {
            let view = EnvelopeView::new(id, keys.token(id), terms, terms.created_at);
            (Document::created(&view), Some(terms.sender))
        }
        Record::Sale(terms) => {
            (Document::created(&SaleView::new(id, keys.token(id), terms, terms.created_at)), None)
        }
        _ => return Err(BadPage::Rules),
    };
    Ok(Renumbered { id, answer, sender })
}
