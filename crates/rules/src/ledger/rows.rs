//! What the ledger reads before it decides, and what it writes afterwards.

use std::collections::{BTreeMap, BTreeSet};

use ahash::{AHashMap, AHashSet};
use hongbao_types::{
    Amount, Caps, Code, Document, EntryKind, Id, IdempotencyKey, LogId, MoneyKind, Text, UserId,
    Wallet,
};

use super::{
    Action, AmendmentRow, Counters, LastAmendment, LedgerRequest, Posted, PostedRow, Retention,
    Writer,
};
use crate::{
    coupon::{CouponPostings, CouponReadSet, CouponRows},
    envelope::caps::DailySends,
    format::{Entry, Event, NewLog},
};

/// A keyed request and its answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRequest {
    pub key: IdempotencyKey,
    pub fingerprint: [u8; 16],
    pub answer: Document,
    /// The id of what it created or amended; `None` if it was refused.
    pub id: Option<Id>,
    pub payment_id: Option<Text>,
    /// The batch whose new logs must reach their SET before this answer may be given.
    pub placement: Option<u64>,
}

impl StoredRequest {
    /// The status of a request whose answer has been purged. No answer has it.
    pub const PURGED: u16 = 410;

    /// What a repeat gets in place of a purged answer. No caller refunds a payment after it.
    pub(super) fn refusal_if_purged(&self) -> Option<Document> {
        if self.answer.status != Self::PURGED {
            return None;
        }
        let outcome = self.id.map_or("refused".into(), |id| format!("accepted for {id}"));
        let detail = format!(
            "Idempotency-Key: this request was {outcome} long ago, and its answer is purged"
        );
        Some(Code::IdempotencyConflict.because(detail).into())
    }
}

/// The rows that a decision needs.
#[derive(Clone, Debug, Default)]
pub struct ReadSet {
    /// The writers to lock, in order. With none, any free writer of requests is taken.
    pub writers: BTreeSet<Writer>,
    /// Keys and payments are not locked: a commit fails if another has stored one of them first.
    pub keys: Vec<IdempotencyKey>,
    pub payments: Vec<Text>,
    /// The wallets to lock, each with the most that the batch can take from it.
    pub wallets: BTreeMap<UserId, u64>,
    /// Whether missing wallets get an empty row first, so that they are locked too. It costs a
    /// statement, and leaves a row even for a user who is refused.
    pub should_create_wallets: bool,
    /// The users among those whose credits in the inbox are needed too.
    pub inboxes: BTreeSet<UserId>,
    /// Users who may be paid, and whose wallets are locked only if the limit on a balance is near.
    pub merchants: BTreeSet<UserId>,
    /// The logs whose [`Posted`] ranges are needed. A bundle is named by its first envelope.
    pub logs: Vec<LogId>,
    /// The users whose [`DailySends`] are needed. The lock of their wallet covers those.
    pub senders: Vec<UserId>,
    /// The envelopes whose latest amendment is needed. A commit fails if another has taken its number.
    pub amended: BTreeSet<Id>,
    pub coupons: CouponReadSet,
}

/// The rows that were found for a [`ReadSet`].
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub writer: Writer,
    pub counters: Counters,
    pub requests: AHashMap<IdempotencyKey, StoredRequest>,
    /// The balance in each wanted wallet's row. `None` if there is no row, and so no lock: the commit
    /// then creates the row, and fails if another has done so first.
    pub wallets: AHashMap<UserId, Option<i64>>,
    /// The sum of the credits in the inbox, for each of [`ReadSet::inboxes`].
    pub waiting: AHashMap<UserId, i64>,
    /// The users among those who have a malformed row in the inbox.
    pub unreadable: Vec<UserId>,
    /// The envelope that each payment funds, and its [placement](StoredRequest::placement).
    pub payments: AHashMap<Text, (Id, Option<u64>)>,
    pub posted: Posted,
    pub amendments: AHashMap<Id, LastAmendment>,
    pub coupons: CouponRows,
    pub daily: AHashMap<UserId, DailySends>,
    /// Read only if [`ReadSet::needs_retention`].
    pub retention: Retention,
}

/// All that one commit writes.
#[derive(Clone, Debug, Default)]
pub struct Postings {
    /// As they were read, with this commit's batch number and the serials that it has taken.
    pub counters: Counters,
    /// This commit's deposits, less its withdrawals.
    pub deposited: i64,
    pub events: Vec<Event>,
    /// What to add to the rows of locked wallets. Other users' entries wait for a fold.
    pub wallets: AHashMap<UserId, Wallet>,
    pub requests: Vec<StoredRequest>,
    /// Logs that are paid for, and must now reach their SET.
    pub placement: Vec<NewLog>,
    /// The requests whose answers wait for the placement of an earlier commit.
    pub replayed: Vec<LedgerRequest>,
    pub posted: Vec<PostedRow>,
    pub amendments: Vec<AmendmentRow>,
    /// With their final answers.
    pub finished_amendments: Vec<(AmendmentRow, Document)>,
    pub coupons: CouponPostings,
    /// Not stored. Those of the events' envelopes whose shares are coupons.
    pub sponsored: AHashSet<Id>,
    pub daily: BTreeMap<UserId, DailySends>,
}

impl ReadSet {
    pub fn to_settle(events: &[Event]) -> Self {
        let mut logs: Vec<LogId> = Vec::new();
        for log in events.iter().filter_map(|event| Some(event.origin()?.0.host())) {
            if logs.last() != Some(&log) {
                logs.push(log);
            }
        }
        logs.sort_unstable();
        logs.dedup();
        let templates = events.iter().filter_map(|event| event.entry()?.coupon).collect();
        let paid =
            events.iter().filter_map(Event::entry).filter(|entry| entry.kind != EntryKind::Claim);
        let sponsors = paid.map(|entry| entry.source).filter(|id| id.is_envelope()).collect();
        Self {
            writers: logs.iter().map(|log| Writer::of_set(log.set())).collect(),
            logs,
            coupons: CouponReadSet { templates, sponsors, ..CouponReadSet::default() },
            ..Self::default()
        }
    }

    pub fn to_decide(requests: &[LedgerRequest], caps: &Caps) -> Self {
        let mut wanted = Self::default();
        for request in requests {
            wanted.keys.extend(request.key.clone());
            match &request.action {
                // The receipt shows the balance.
                Action::Deposit(user, _) | Action::Withdraw(user, _) => wanted.add_balance(*user),
                Action::Sale(_) => {}
                Action::Coupon(action) => wanted.add_coupon_action(action),
                Action::Send(send) => {
                    wanted.coupons.templates.extend(send.coupon_template);
                    wanted.add_funding(send.sender, send.total, &send.payment_id, caps);
                }
                Action::Amend(request) => {
                    let changes = &request.changes;
                    wanted.amended.insert(request.envelope);
                    wanted.coupons.sponsors.insert(request.envelope);
                    wanted.coupons.templates.extend(request.terms.coupon_template);
                    let amount = changes.add_total.unwrap_or_default();
                    if amount > Amount::ZERO || changes.payment_id.is_some() {
                        wanted.add_funding(request.terms.sender, amount, &changes.payment_id, caps);
                    }
                }
            }
        }
        wanted
    }

    /// The second and last read: the rows that those found by this read refer to, and the inboxes of
    /// the users whose rows may not cover their debits.
    pub fn follow_up(&self, rows: &Rows) -> Self {
        let mut next = self.coupons_follow_up(rows);
        for (user, most) in &self.wallets {
            let in_row = rows.wallets[user].unwrap_or(0);
            next.inboxes
                .extend((*most > 0 && i128::from(in_row) < i128::from(*most)).then_some(*user));
        }
        // No balance is more than all the money there is.
        if rows.counters.deposited > Amount::MAX.signed() {
            (&self.merchants | &next.merchants).into_iter().for_each(|it| next.add_balance(it));
        }
        next.wallets.retain(|user, _| !rows.wallets.contains_key(user));
        next.inboxes.retain(|user| !rows.waiting.contains_key(user));
        next
    }

    /// Whether the decision could change something that has ended, and that a purge may be taking.
    pub fn needs_retention(&self) -> bool {
        !(self.logs.is_empty() && self.amended.is_empty() && self.coupons.redemptions.is_empty())
    }

    /// Asks for a user's exact balance.
    pub(crate) fn add_balance(&mut self, user: UserId) {
        self.wallets.entry(user).or_default();
        self.inboxes.insert(user);
    }

    fn add_funding(
        &mut self,
        sender: UserId,
        amount: Amount,
        payment_id: &Option<Text>,
        caps: &Caps,
    ) {
        self.payments.extend(payment_id.clone());
        self.senders.extend(caps.is_daily().then_some(sender));
        match payment_id {
            None => self.add_debit(sender, amount),
            Some(_) if caps.is_daily() => self.add_debit(sender, Amount::ZERO),
            Some(_) => {}
        }
    }

    fn add_debit(&mut self, user: UserId, amount: Amount) {
        let most = self.wallets.entry(user).or_default();
        *most = most.saturating_add(amount.units());
    }
}

impl Postings {
    /// A commit that writes nothing yet.
    pub fn after(rows: &Rows) -> Self {
        let sponsored = rows.coupons.sponsors.keys().copied().collect();
        Self { counters: rows.counters.with_next_batch(rows.writer), sponsored, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        let changes_rows =
            !self.coupons.redemptions.is_empty() || !self.finished_amendments.is_empty();
        self.events.is_empty() && self.requests.is_empty() && !changes_rows
    }

    pub fn money_of(&self, entry: &Entry) -> MoneyKind {
        entry.money(|envelope| self.sponsored.contains(&envelope))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.events.iter().filter_map(Event::entry)
    }
}
