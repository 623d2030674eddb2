//! Compares what the clients were told with what the database holds, by SQL and not through the daemon.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use hongbao::domain::{Code, EntryKind, RedemptionState};

use crate::{
    checkout::{self, MERCHANT},
    cluster::{Cluster, Node, Store},
    crowd::{Round, Told},
    load::Heard,
    steering::{self, Payments},
    support::{Session, eventually},
};

#[derive(Default)]
pub struct Checked {
    envelopes: usize,
    seated: usize,
    amendments: usize,
    late_top_ups: usize,
    orders: usize,
    sale_changes: usize,
    holds: usize,
    redeemed: u64,
    withdrawn: u64,
    pub acknowledged: u64,
    only_busy: u64,
    unknown: u64,
    unknown_but_stored: u64,
}

/// What one user must have been credited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Due {
    entries: u64,
    amount: u64,
    /// Without coupons and outside money.
    balance: u64,
}

type Dues = HashMap<String, Due>;

pub fn everything(cluster: &mut Cluster, heard: &Heard) -> Checked {
    for Node { daemon, host } in &mut cluster.nodes {
        host.enter(|| daemon.restart());
    }
    let daemon = &cluster.nodes[0].daemon;
    let orders = heard.sales.iter().map(|sale| sale.check(daemon)).sum();
    let checkouts = heard.rounds.iter().flat_map(|round| &round.checkouts);
    checkout::check(&mut cluster.ledger().session(), checkouts);
    let sets = &mut cluster.sets().iter().map(Store::session).collect::<Vec<_>>();
    await_empty(sets, "outbox");
    await_empty(&mut [cluster.ledger().session()], "inbox");

    let mut checked = Checked { envelopes: heard.rounds.len(), orders, ..Checked::default() };
    checked.sale_changes = heard.sales.iter().map(|sale| sale.changes()).sum();
    let mut dues = Dues::new();
    let payments = steering::stored_payments(&mut cluster.ledger().session());
    for round in &heard.rounds {
        check_round(sets, round, &payments[&round.envelope.id.bits()], &mut dues, &mut checked);
        if round.steered.terms.is_some() || round.steered.too_late.is_some() {
            round.steered.check_terms(daemon, &round.envelope);
        }
    }
    for (user, withdrawn) in heard.withdrawn.iter().filter(|(_, withdrawn)| **withdrawn > 0) {
        let balance = &mut dues.entry(user.clone()).or_default().balance;
        *balance = balance.checked_sub(*withdrawn).expect("nobody withdraws more than they won");
        checked.withdrawn += withdrawn;
    }
    assert!(checked.amendments > 0 && checked.sale_changes > 0 && checked.holds > 0, "{checked}");
    assert!(checked.withdrawn > 0, "no winner withdrew anything");
    let mut made: HashSet<u64> = HashSet::new();
    for set in sets {
        let ids = set.rows::<u64>("SELECT id FROM envelopes");
        assert!(!ids.is_empty(), "a SET was never used");
        made.extend(ids);
    }
    let keys = heard.rounds.len() + heard.sales.len();
    assert_eq!(made.len(), keys, "one envelope or sale for each key");
    let hosts: HashSet<_> = heard.rounds.iter().map(|round| round.envelope.id.host()).collect();
    checked.seated = heard.rounds.len() - hosts.len();
    check_payouts(&mut cluster.ledger().session(), &dues);
    daemon.run(&["audit"]).success();
    checked
}

/// The backlog may be long, so only a lack of progress is a failure.
fn await_empty(databases: &mut [Session], table: &str) {
    let mut backlog = || -> u64 {
        databases.iter_mut().map(|it| it.one::<u64>(&format!("SELECT COUNT(*) FROM {table}"))).sum()
    };
    while let left @ 1.. = backlog() {
        eventually("the backlog to shrink", || backlog() < left);
    }
}

fn check_round(
    sets: &mut [Session],
    round: &Round,
    payments: &Payments,
    dues: &mut Dues,
    checked: &mut Checked,
) {
    let Round { envelope, steered, .. } = round;
    let (id, terms) = (envelope.id, steered.terms.as_ref().unwrap_or(&envelope.terms));
    let select = format!("SELECT user, position, amount FROM claims WHERE envelope = {id}");
    let rows: Vec<(String, u32, u64)> = sets.iter_mut().flat_map(|set| set.rows(&select)).collect();
    let mut stored: HashMap<_, _> =
        rows.iter().map(|(user, position, amount)| (&**user, (*position, *amount))).collect();
    assert_eq!(stored.len(), rows.len(), "a user has two shares of {id}");
    let is_sold_out = rows.len() as u64 == terms.count;
    let has_rate = terms.win_rate.is_some() || terms.release_per_sec.is_some();

    for (user, told) in round.users.iter().enumerate() {
        let found = stored.remove(&*format!("u{user}"));
        let is_right = match told {
            Told::Share(share) => found == Some((share.id.position, share.amount.units())),
            Told::Refused(Code::SoldOut) => found.is_none() && is_sold_out,
            Told::Refused(_) | Told::OnlyBusy => found.is_none(),
            Told::TurnedAway => found.is_none() && has_rate,
            Told::Unknown => true,
        };
        assert!(is_right, "u{user} was told {told:?} of {id}, but the database has {found:?}");
        checked.acknowledged += u64::from(matches!(told, Told::Share(_)));
        checked.only_busy += u64::from(*told == Told::OnlyBusy);
        checked.unknown += u64::from(*told == Told::Unknown);
        checked.unknown_but_stored += u64::from(*told == Told::Unknown && found.is_some());
    }
    assert!(stored.is_empty(), "{id} has shares that nobody asked for: {stored:?}");

    let claimed: u64 = rows.iter().map(|(_, _, amount)| amount).sum();
    let refund = terms
        .total
        .units()
        .checked_sub(claimed)
        .unwrap_or_else(|| panic!("{id} gave more than its total"));
    assert_eq!(refund == 0, is_sold_out, "{id} has {refund} left after {} shares", rows.len());
    steered.check_payments(envelope, refund, payments);
    checked.amendments += steered.taken.len();
    checked.late_top_ups += usize::from(steered.too_late.is_some());

    let in_wallets = !terms.is_external();
    let mut credit = |user: String, amount: u64, is_cash: bool| {
        let due = dues.entry(user).or_default();
        due.entries += 1;
        due.amount += amount;
        due.balance += if is_cash { amount } else { 0 };
    };
    rows.into_iter().for_each(|(user, _, amount)| {
        credit(user, amount, in_wallets && terms.coupon_template.is_none())
    });
    for &refund in payments.refunded.values() {
        credit(terms.sender.to_string(), refund, in_wallets);
    }
    // A late top-up that was never debited leaves its deposit in the wallet.
    if in_wallets && !payments.refunded.contains_key(&(steered.taken.len() + 1)) {
        dues.entry(terms.sender.to_string()).or_default().balance += steered.too_late.unwrap_or(0);
    }
    let paid = round.checkouts.iter().filter(|it| it.state == RedemptionState::Confirmed);
    let redeemed: u64 = paid.map(|it| it.value).sum();
    dues.entry(MERCHANT.into()).or_default().balance += redeemed;
    checked.redeemed += redeemed;
    checked.holds += round.checkouts.iter().filter(|it| it.was_held).count();
}

/// Each sender deposited just what it sent, so every balance is its credits less its withdrawals.
fn check_payouts(sql: &mut Session, dues: &Dues) {
    let (claim, refund) = (EntryKind::Claim as u8, EntryKind::Refund as u8);
    let mut paid = Dues::new();
    for (user, entries, amount) in sql.rows(&format!(
        "SELECT user, COUNT(*), SUM(amount) FROM entries \
         WHERE kind IN ({claim}, {refund}) GROUP BY user"
    )) {
        paid.insert(user, Due { entries, amount, balance: 0 });
    }
    for (user, balance) in sql.rows("SELECT user, balance FROM wallets") {
        paid.entry(user).or_default().balance = balance;
    }
    for user in dues.keys().chain(paid.keys()) {
        let of = |users: &Dues| users.get(user).copied().unwrap_or_default();
        assert_eq!(of(&paid), of(dues), "what {user} was paid, and was due");
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            envelopes,
            seated,
            amendments,
            late_top_ups,
            orders,
            sale_changes,
            holds,
            redeemed,
            withdrawn,
            acknowledged,
            only_busy,
            unknown,
            unknown_but_stored,
        } = self;
        writeln!(
            f,
            "{acknowledged} acknowledged shares of {envelopes} envelopes: each is stored and paid once"
        )?;
        writeln!(f, "{seated} of those envelopes shared another's log")?;
        writeln!(f, "{only_busy} users gave up after hearing only busy: none has a share")?;
        writeln!(
            f,
            "{unknown} users gave up after unknown: {unknown_but_stored} have a share, paid once"
        )?;
        writeln!(f, "{amendments} amendments of envelopes: each is in force once")?;
        writeln!(f, "{late_top_ups} top-ups came too late: the sender has all of each")?;
        writeln!(f, "{orders} sale orders: each ended as its shopper was told")?;
        writeln!(f, "{sale_changes} sale amendments and returns: each changed the stock once")?;
        writeln!(f, "{holds} coupon holds: each ended as its user was told")?;
        writeln!(f, "{redeemed} spent from coupons: the merchant has exactly that")?;
        writeln!(
            f,
            "{withdrawn} withdrawn as soon as it showed: each winner has exactly the rest"
        )?;
        write!(f, "the audit passes")
    }
}
