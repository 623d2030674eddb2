//! Compares what the clients were told with what the database holds, by SQL and not through the daemon.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use hongbao::domain::{Code, EntryKind};

use crate::{
    cluster::{Cluster, Node, Store},
    crowd::{MERCHANT, Round, Told},
    load::Heard,
    support::{Session, eventually},
};

#[derive(Default)]
pub struct Checked {
    envelopes: usize,
    seated: usize,
    orders: usize,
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
    /// Without coupons.
    balance: u64,
}

type Dues = HashMap<String, Due>;

pub fn everything(cluster: &mut Cluster, heard: &Heard) -> Checked {
    for Node { daemon, host } in &mut cluster.nodes {
        host.enter(|| daemon.restart());
    }
    let daemon = &cluster.nodes[0].daemon;
    let orders = heard.sales.iter().map(|sale| sale.check(daemon)).sum();
    let sets = &mut cluster.sets().iter().map(Store::session).collect::<Vec<_>>();
    await_empty(sets, "outbox");
    await_empty(&mut [cluster.ledger().session()], "inbox");

    let mut checked = Checked { envelopes: heard.rounds.len(), orders, ..Checked::default() };
    let mut dues = Dues::new();
    for round in &heard.rounds {
        check_round(sets, round, &mut dues, &mut checked);
    }
    for (user, withdrawn) in heard.withdrawn.iter().filter(|(_, withdrawn)| **withdrawn > 0) {
        let balance = &mut dues.entry(user.clone()).or_default().balance;
        *balance = balance.checked_sub(*withdrawn).expect("nobody withdraws more than they won");
        checked.withdrawn += withdrawn;
    }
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

fn check_round(sets: &mut [Session], round: &Round, dues: &mut Dues, checked: &mut Checked) {
    let (id, terms) = (round.envelope.id, &round.envelope.terms);
    let select = format!("SELECT user, position, amount FROM claims WHERE envelope = {id}");
    let rows: Vec<(String, u32, u64)> = sets.iter_mut().flat_map(|set| set.rows(&select)).collect();
    let mut stored: HashMap<_, _> =
        rows.iter().map(|(user, position, amount)| (&**user, (*position, *amount))).collect();
    assert_eq!(stored.len(), rows.len(), "a user has two shares of {id}");
    let is_sold_out = rows.len() as u64 == terms.count;

    for (user, told) in round.users.iter().enumerate() {
        let found = stored.remove(&*format!("u{user}"));
        let is_right = match told {
            Told::Share(share) => found == Some((share.id.position, share.amount.units())),
            Told::Refused(Code::SoldOut) => found.is_none() && is_sold_out,
            Told::Refused(_) | Told::OnlyBusy => found.is_none(),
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
    let mut credit = |user: String, amount: u64, is_cash: bool| {
        let due = dues.entry(user).or_default();
        due.entries += 1;
        due.amount += amount;
        due.balance += if is_cash { amount } else { 0 };
    };
    rows.into_iter()
        .for_each(|(user, _, amount)| credit(user, amount, terms.coupon_template.is_none()));
    if refund > 0 {
        credit(terms.sender.to_string(), refund, true);
    }
    dues.entry(MERCHANT.into()).or_default().balance += round.redeemed;
    checked.redeemed += round.redeemed;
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
            orders,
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
        writeln!(f, "{orders} sale orders: each ended as its shopper was told")?;
        writeln!(f, "{redeemed} spent from coupons: the merchant has exactly that")?;
        writeln!(
            f,
            "{withdrawn} withdrawn as soon as it showed: each winner has exactly the rest"
        )?;
        write!(f, "the audit passes")
    }
}
