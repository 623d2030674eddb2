//! Matches each ledger request with the one thing that it created.

use hongbao_mysql::{
    Failure,
    audit::ledger::{self, RequestRow},
    purge::export,
};
use hongbao_rules::{
    format::Entry,
    ledger::{Accepted, Action},
};
use hongbao_types::{Amount, EntryKind, Id, Kind, Transfer, UserId};
use serde::{Deserialize, de::IgnoredAny};

use crate::{Audit, Checksums, Sources, coupon::Coupons, report::Subject};

/// What a ledger request and the thing that it created must agree on, besides the id.
#[derive(Hash)]
pub enum Effect<'a> {
    /// The fingerprint covers the user, the amount and the reference.
    Transfer([u8; 16]),
    /// A send or a top-up.
    Envelope {
        sender: UserId,
        total: i64,
        payment_id: Option<&'a [u8]>,
    },
    Sale,
    /// The request's answer does not describe the thing that its id names.
    Nothing,
}

impl<'a> Effect<'a> {
    /// `None` for an entry that is not the only effect of a ledger request.
    pub fn of_entry(entry: &'a Entry) -> Option<Self> {
        let transfer = |action: fn(UserId, Transfer) -> Action, units: i64| {
            let amount = Amount::new(units.cast_unsigned())?;
            let transfer = Transfer { amount, reference: entry.reference.clone() };
            Some(Self::Transfer(action(entry.user, transfer).fingerprint()))
        };
        let debit = entry.amount.wrapping_neg();
        match entry.kind {
            EntryKind::Deposit => transfer(Action::Deposit, entry.amount),
            EntryKind::Withdrawal => transfer(Action::Withdraw, debit),
            EntryKind::Send => {
                let payment_id = entry.payment_id.as_ref().map(|text| text.as_bytes());
                Some(Self::Envelope { sender: entry.user, total: debit, payment_id })
            }
            _ => None,
        }
    }

    fn of_request(id: Id, request: &'a RequestRow) -> Option<Self> {
        let is_amendment = id.is_envelope() && request.status == Accepted::STATUS;
        if !(request.status == 201 || is_amendment) || field::<Id>(&request.answer, "id")? != id {
            return None;
        }
        Some(match id.kind() {
            Kind::Ledger => Self::Transfer(request.fingerprint),
            Kind::Sale => Self::Sale,
            Kind::Envelope | Kind::Campaign => Self::Envelope {
                sender: field(&request.answer, "sender")?,
                total: field(&request.answer, "total")?,
                payment_id: request.payment_id.as_deref(),
            },
        })
    }
}

/// A field from the beginning of a JSON object. A quote within a string is escaped, so no caller's
/// text can pass for the name.
fn field<'a, T: Deserialize<'a>>(json: &'a [u8], name: &str) -> Option<T> {
    let label = format!("\"{name}\":");
    let value = &json[memchr::memmem::find(json, label.as_bytes())? + label.len()..];
    T::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()
}

/// Adds a request to the right checksum. Its kind is not stored, so it is inferred from its answer.
fn count(id: Id, request: &RequestRow, coupons: Option<&mut Coupons>, checksums: &mut Checksums) {
    let effect = Effect::of_request(id, request).unwrap_or(Effect::Nothing);
    let answer = &request.answer[..];
    if matches!(effect, Effect::Transfer(_)) && field::<i64>(answer, "balance").is_none() {
        if let Ok(redemption) = serde_json::from_slice(answer) {
            if let Some(coupons) = coupons {
                coupons.redeemed(&redemption, request.version, &mut checksums.coupons);
            }
            return;
        }
        if let Ok(refund) = serde_json::from_slice(answer) {
            if let Some(coupons) = coupons {
                coupons.refunded(refund, request.version, &mut checksums.coupons);
            }
            return;
        }
        // A template moves no money.
        if ["valid_secs", "valid_until"]
            .iter()
            .any(|end| field::<IgnoredAny>(answer, end).is_some())
        {
            return;
        }
    }
    // Neither does an amendment that is not a top-up.
    if request.status == Accepted::STATUS && matches!(effect, Effect::Envelope { total: 0, .. }) {
        return;
    }
    checksums.requests.add(id, None, effect);
}

impl Audit<'_> {
    pub(super) async fn check_requests(
        &self,
        mut coupons: Option<&mut Coupons>,
        checksums: &mut Checksums,
    ) -> Result<(), Failure> {
        let mut check = |request: &RequestRow| {
            self.report.borrow_mut().checked.orders += 1;
            match request.id.and_then(Id::from_bits) {
                _ if request.version > self.cut.version => {}
                // A sale has no entry, so its request is matched with its log.
                Some(id) if id.is_sale() && self.was_new(id) => {}
                Some(id) => count(id, request, coupons.as_deref_mut(), checksums),
                None if request.status >= 400 && request.payment_id.is_none() => {}
                None => {
                    let key = request.key.escape_ascii();
                    self.found(Subject::default(), format!("the order \"{key}\" made nothing"));
                }
            }
        };
        self.each_filed_row(export::REQUESTS, |line| line.request().as_ref().map(&mut check))
            .await?;
        let Some(Sources { ledger, .. }) = self.sources else { return Ok(()) };
        let filed = self.scope.filed;
        let (mut after, end) = (filed.requests, self.read(|| ledger::last_request(ledger)).await?);
        loop {
            let requests = self.read(|| ledger::requests(ledger, after)).await?;
            let Some(last) = requests.last() else { return Ok(()) };
            after = last.number;
            let is_kept = |it: &&RequestRow| it.id.is_none_or(|id| id >= filed.first_id());
            requests.iter().filter(is_kept).for_each(&mut check);
            // Without an end, the audit would follow a busy ledger for ever.
            if after >= end {
                return Ok(());
            }
        }
    }
}
