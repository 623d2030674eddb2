//! The benchmark's cases, with their baselines and their targets.

use hongbao_loadgen::shape::{Scenario, Shape};
use serde::Serialize;

use self::{
    Bound::{AtLeast, AtMost},
    Contender::{Hongbao, Locking, OneTrip, Redis, RedisVolatile},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    Hongbao,
    Redis,
    RedisVolatile,
    OneTrip,
    Locking,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Hongbao => "hongbao",
            Redis => "Redis + Lua, fsync always",
            RedisVolatile => "Redis + Lua, no persistence",
            OneTrip => "one-trip SQL",
            Locking => "locking SQL",
        }
    }

    pub fn uses_the_database(self) -> bool {
        !matches!(self, Redis | RedisVolatile)
    }
}

/// How a case differs from its plain scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    None,
    /// Settings for the daemon.
    Config(&'static str),
    Http,
    RustClient,
    SlowDatabase,
    Idle,
    Restart,
    /// Deposits through one daemon, and then through four.
    Writers,
    Steady,
    Lasting,
    /// On a server of its own, with a small buffer pool.
    Fold,
    Backlog,
    Audit,
    Forwarded,
    /// On a three-member Group Replication cluster, which only MySQL has.
    Replicated,
    /// Eight daemons with routing off.
    Unrouted {
        has_permits: bool,
    },
}

pub struct Case {
    pub name: &'static str,
    pub about: &'static str,
    pub scenario: Scenario,
    pub variant: Variant,
    /// Changes the scenario's load. The command line's flags come after it.
    pub load: fn(Shape) -> Shape,
    pub baselines: &'static [Contender],
    /// The SQL baselines' connections. More would only queue on a hot row.
    pub pool: u32,
}

const fn case(name: &'static str, scenario: Scenario, about: &'static str) -> Case {
    Case {
        name,
        about,
        scenario,
        variant: Variant::None,
        load: |shape| shape,
        baselines: &[],
        pool: 16,
    }
}

impl Case {
    const fn beside(self, baselines: &'static [Contender]) -> Self {
        Self { baselines, ..self }
    }

    const fn variant(self, variant: Variant) -> Self {
        Self { variant, ..self }
    }

    const fn load(self, load: fn(Shape) -> Shape) -> Self {
        Self { load, ..self }
    }

    const fn pool(self, pool: u32) -> Self {
        Self { pool, ..self }
    }

    /// A case that takes minutes, and so runs only when it is named.
    pub fn is_long(&self) -> bool {
        matches!(
            self.variant,
            Variant::Steady | Variant::Lasting | Variant::Fold | Variant::Backlog | Variant::Audit
        )
    }

    /// A check of behaviour, which runs once by default, and not a rate to compare.
    pub fn is_check(&self) -> bool {
        self.is_long()
            || matches!(self.variant, Variant::Idle | Variant::Restart)
            || matches!(self.scenario, Scenario::Lapse | Scenario::Overload | Scenario::Quiet)
    }
}

const LIMITS_OFF: Variant = Variant::Config("[limits]\nuser_item = { per_sec = inf }");
/// Turns on every limit that a claim passes through, each too high for the load to reach.
const LIMITS_ON: Variant = Variant::Config(
    "[limits]\nuser_item = { per_sec = 10 }\nuser = { per_sec = 100 }\napi_key = { per_sec = 50000000 }",
);

/// An envelope has a share for each user, so the load moves on only when the users run out.
fn ten_million(shape: Shape) -> Shape {
    Shape { users: 10_000_000, shares: 10_000_000, ..shape }
}

fn crowd(shape: Shape, seconds: u32) -> Shape {
    Shape { seconds: Some(seconds), ..ten_million(shape) }
}

/// Leaves room for the top-ups, because one part holds at most ten million shares.
fn topped_up(shape: Shape) -> Shape {
    Shape { shares: 9_990_000, ..crowd(shape, 20) }
}

fn chat(shape: Shape) -> Shape {
    Shape { seconds: Some(10), senders: 100_000, ..shape }
}

fn lone_checkouts(shape: Shape, coupons: u64) -> Shape {
    Shape { coupons, users: 100, connections: 1, depth: 1, ..shape }
}

const ALL: &[Contender] = &[Redis, RedisVolatile, OneTrip, Locking];

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    case("hot", Scenario::Hot, "Claims on one hot envelope").load(|it| crowd(it, 20)).beside(ALL),
    case("amended", Scenario::Amended, "The hot envelope, amended once a second").load(topped_up),
    case("burst", Scenario::Hot, "A shorter run on a hot envelope, to compare its variants with"),
    case("chat", Scenario::Groups, "Claims on envelopes of ten, with their sends").load(chat).beside(ALL).pool(64),
    case("sold-out", Scenario::SoldOut, "Latecomers to finished envelopes").beside(&[Redis]),
    case("unpipelined", Scenario::Unpipelined, "Claims from 256 waiting clients").beside(&[Redis]),
    case("http", Scenario::Unpipelined, "Claims over HTTP, from wrk").variant(Variant::Http),
    case("client", Scenario::Hot, "The hot envelope, through the Rust client").variant(Variant::RustClient),
    case("single", Scenario::Single, "One claim at a time").beside(&[Redis, OneTrip]).pool(1),
    case("send", Scenario::Send, "Sends by many senders").load(chat).beside(&[Locking]).pool(64),
    case("send-one", Scenario::Send, "Sends by one sender").load(|it| Shape { senders: 1, ..it }).beside(&[Locking]),
    case("campaign", Scenario::Campaign, "A campaign of 8 parts, to its last share"),
    case("rain", Scenario::Rain, "Attempts of which 1% win"),
    case("redeem", Scenario::Redeem, "Checkouts with 3 coupons").beside(&[Locking]).pool(64),
    case("redeem-1", Scenario::Redeem, "A lone checkout with 1 coupon").load(|it| lone_checkouts(it, 1)),
    case("redeem-100", Scenario::Redeem, "A lone checkout with 100 coupons").load(|it| lone_checkouts(it, 100)),
    case("sale", Scenario::Sale, "Orders on one hot item").beside(&[Redis, RedisVolatile]),
    case("lapse", Scenario::Lapse, "A million holds that lapse together"),
    case("limits-off", Scenario::Hot, "The hot envelope with no rate limit").variant(LIMITS_OFF),
    case("limits-on", Scenario::Hot, "The hot envelope with every rate limit").variant(LIMITS_ON),
    case("forwarded", Scenario::Hot, "The hot envelope, through a daemon that is not its home").variant(Variant::Forwarded),
    case("replicated", Scenario::Hot, "The hot envelope on Group Replication").variant(Variant::Replicated).beside(&[Redis]),
    case("capped", Scenario::Hot, "Eight daemons on one envelope, with permits").variant(Variant::Unrouted { has_permits: true }),
    case("uncapped", Scenario::Hot, "The same without memcached").variant(Variant::Unrouted { has_permits: false }),
    case("quiet", Scenario::Quiet, "A quiet envelope beside a saturated one"),
    case("overload", Scenario::Overload, "Ten times the capacity").variant(Variant::SlowDatabase),
    case("idle", Scenario::Hot, "A daemon at rest").variant(Variant::Idle),
    case("restart", Scenario::Hot, "A million-claim envelope after a restart").variant(Variant::Restart),
    case("writers", Scenario::Single, "Deposits through four daemons, 2 ms from the database").variant(Variant::Writers).load(|it| Shape { seconds: Some(4), ..it }),
    case("steady", Scenario::Hot, "Long: 50,000 claims a second for ten minutes").variant(Variant::Steady).load(|it| Shape { rate: Some(50_000), ..crowd(it, 600) }),
    case("lasting", Scenario::Hot, "Long: the hot envelope for five minutes").variant(Variant::Lasting).load(|it| crowd(it, 300)),
    case("fold", Scenario::Hot, "Long: folding into tables four times the buffer pool").variant(Variant::Fold).load(ten_million),
    case("backlog", Scenario::Hot, "Long: reads and debits with 50 million credits in the inbox").variant(Variant::Backlog).load(ten_million),
    case("audit", Scenario::Hot, "Long: the audit of 10 million claims, before and after they are folded").variant(Variant::Audit).load(|it| Shape { users: 1_000_000, ..it }),
];

/// A case, a contender in it, and the name of one of its figures.
pub type Figure = (&'static str, Contender, &'static str);

#[derive(Clone, Copy)]
pub enum Bound {
    /// On MariaDB and on MySQL.
    AtLeast([Option<f64>; 2]),
    AtMost(f64),
}

/// A bound on one of hongbao's figures, or on its ratio to another.
pub struct Target {
    pub case: &'static str,
    pub figure: &'static str,
    pub over: Option<Figure>,
    pub bound: Bound,
}

pub const RATE: &str = "ops_per_sec";
pub const LAG_MEDIAN: &str = "lag_p50_seconds";
pub const LAG_MAX: &str = "lag_max_seconds";
pub const AMEND_MAX: &str = "amend_max_ms";
pub const INBOX_AT_END: &str = "inbox_entries_at_end";

const fn faster(
    case: &'static str,
    than: (&'static str, Contender),
    times: [Option<f64>; 2],
) -> Target {
    Target { case, figure: RATE, over: Some((than.0, than.1, RATE)), bound: AtLeast(times) }
}

const fn ratio(case: &'static str, figure: &'static str, over: Figure, at_most: f64) -> Target {
    Target { case, figure, over: Some(over), bound: AtMost(at_most) }
}

const fn plain(case: &'static str, figure: &'static str, bound: Bound) -> Target {
    Target { case, figure, over: None, bound }
}

const fn prompt(case: &'static str) -> Target {
    plain(case, LAG_MAX, AtMost(2.0))
}

const fn both(times: f64) -> [Option<f64>; 2] {
    [Some(times); 2]
}

pub const TARGETS: &[Target] = &[
    faster("hot", ("hot", Redis), [Some(5.0), Some(4.0)]),
    prompt("hot"),
    ratio("hot", "p99_ms", ("hot", Redis, "p99_ms"), 1.0),
    faster("amended", ("hot", Hongbao), both(0.9)),
    plain("amended", AMEND_MAX, AtMost(200.0)),
    faster("chat", ("chat", Locking), both(15.0)),
    faster("chat", ("chat", Redis), [Some(1.5), Some(1.0)]),
    prompt("chat"),
    faster("sold-out", ("sold-out", Redis), both(6.0)),
    faster("unpipelined", ("unpipelined", Redis), [Some(1.25), Some(1.0)]),
    prompt("unpipelined"),
    faster("http", ("unpipelined", Hongbao), both(0.9)),
    prompt("http"),
    faster("client", ("burst", Hongbao), both(0.8)),
    prompt("client"),
    faster("single", ("single", Redis), [Some(0.55), Some(0.3)]),
    prompt("single"),
    faster("send", ("hot", Redis), [Some(0.25), Some(0.15)]),
    faster("send", ("send", Locking), both(5.0)),
    faster("send-one", ("send-one", Locking), both(5.0)),
    faster("campaign", ("hot", Redis), [None, Some(4.0)]),
    plain("campaign", "last_percent_time_percent", AtMost(5.0)),
    faster("rain", ("burst", Hongbao), [None, Some(1.5)]),
    faster("redeem", ("redeem", Locking), both(5.0)),
    ratio("redeem-100", "p50_ms", ("redeem-1", Hongbao, "p50_ms"), 3.0),
    faster("limits-on", ("limits-off", Hongbao), both(0.85)),
    faster("sale", ("sale", Redis), both(2.0)),
    plain("lapse", "back_on_sale_seconds", AtMost(5.0)),
    ratio("forwarded", "cpu_micros_per_op", ("burst", Hongbao, "cpu_micros_per_op"), 2.0),
    faster("replicated", ("replicated", Redis), [None, Some(2.0)]),
    plain("capped", "transactions_in_flight", AtMost(2.0)),
    plain("quiet", "p99_ms", AtMost(25.0)),
    plain("overload", "flood_percent_of_capacity", AtLeast(both(80.0))),
    plain("overload", "p99_ms", AtMost(150.0)),
    prompt("overload"),
    plain("overload", "recovery_seconds", AtMost(2.0)),
    plain("idle", "idle_memory_mib", AtMost(50.0)),
    plain("idle", "idle_cpu_percent", AtMost(1.0)),
    plain("restart", "large_answer_seconds", AtMost(2.0)),
    plain("restart", "memory_bytes_per_claim", AtMost(100.0)),
    plain("writers", "times_one_daemon", AtLeast(both(3.0))),
    prompt("steady"),
    // The lag means nothing if the daemon did not take the load that was offered.
    plain("steady", "percent_of_offered", AtLeast(both(99.0))),
    // An inbox that grows at a constant rate gives 1.33.
    plain("steady", "inbox_growth", AtMost(1.1)),
    plain("fold", "folded_per_sec", AtLeast([Some(100_000.0), Some(50_000.0)])),
    plain("backlog", "balance_p99_ms", AtMost(25.0)),
    plain("backlog", "history_p99_ms", AtMost(25.0)),
    plain("backlog", "debit_p99_ms", AtMost(25.0)),
    plain("audit", "unfolded_audit_seconds", AtMost(30.0)),
    plain("audit", "folded_audit_seconds", AtMost(30.0)),
];
