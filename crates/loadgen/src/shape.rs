//! The scenarios, and the flags that change their load.

use clap::{ValueEnum, value_parser};
use hongbao_protocol::frame::WINDOW;

use crate::{driver::Pace, op::User};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scenario {
    /// A crowd of different users on one envelope at a time
    Hot,
    /// The same crowd, while one more connection amends its envelope once a second
    Amended,
    /// Chat traffic: claims scattered over many small envelopes, with sends going on
    Groups,
    /// Latecomers to finished envelopes
    SoldOut,
    /// One envelope, and many connections that each wait for their answer
    Unpipelined,
    /// One client, one claim at a time
    Single,
    /// A claim from each user, timed until every balance is posted
    Settle,
    /// New envelopes, from many senders or from one
    Send,
    /// A campaign in parts, to its last share
    Campaign,
    /// A campaign in which most attempts miss
    Rain,
    /// A checkout by each user, which spends all of that user's coupons
    Redeem,
    /// Orders on one hot item, each with a hold and within its user's limit
    Sale,
    /// Holds on a whole stock, timed from their lapse until it is back on sale; --seconds is the hold
    Lapse,
    /// A load that rises to ten times what the daemon can serve, and then falls
    Overload,
    /// A quiet envelope, alone and then beside a saturated one
    Quiet,
}

/// Each flag replaces the scenario's own choice.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Flags {
    /// How long to send for [default: 10; settle, campaign and redeem run to their end]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=86_400))]
    pub seconds: Option<u32>,
    /// Send this many requests a second, and count latency from when each was due
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=100_000_000))]
    pub rate: Option<u64>,
    /// Connections [default: 16; unpipelined 256; single 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000))]
    pub connections: Option<u32>,
    /// Requests in flight on each connection [default: 512; unpipelined and single 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(WINDOW)))]
    pub depth: Option<u32>,
    /// Shares in each envelope, or a sale's stock [default: 1000000; groups, sold-out and send 10; campaign 4000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=640_000_000))]
    pub shares: Option<u64>,
    /// Users to take claimants from [default: 1000000000; groups and settle 1000000; redeem 50000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=User::COUNT_MAX))]
    pub users: Option<u64>,
    /// Envelopes in play at once [default: 1; groups 10000; sold-out 1000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=10_000_000))]
    pub open: Option<u64>,
    /// Users who send the envelopes, and are the merchants [default: 1; groups and send 10000; redeem 100]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=100_000))]
    pub senders: Option<u64>,
    /// Parts of each envelope [default: the daemon's choice; campaign and rain 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    pub parts: Option<u8>,
    /// Coupons that each user spends in redeem [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=500))]
    pub coupons: Option<u64>,
}

/// A scenario's load: its own defaults, with the flags applied.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub seconds: Option<u32>,
    pub rate: Option<u64>,
    pub connections: u32,
    pub depth: u32,
    pub shares: u64,
    pub users: u64,
    pub open: u64,
    pub senders: u64,
    pub parts: Option<u8>,
    pub coupons: u64,
}

impl Scenario {
    pub fn shape(self, flags: &Flags) -> Shape {
        self.usual_shape().with(flags)
    }

    pub fn usual_shape(self) -> Shape {
        let hot = Shape {
            seconds: Some(10),
            rate: None,
            connections: 16,
            depth: 512,
            shares: 1_000_000,
            users: User::COUNT_MAX,
            open: 1,
            senders: 1,
            parts: None,
            coupons: 3,
        };
        let chat = Shape { shares: 10, senders: 10_000, ..hot };
        match self {
            Self::Hot | Self::Amended | Self::Quiet | Self::Sale => hot,
            Self::Redeem => Shape { seconds: None, users: 50_000, senders: 100, ..hot },
            Self::Lapse => Shape { seconds: None, ..hot },
            Self::Groups => Shape { open: 10_000, users: 1_000_000, ..chat },
            Self::SoldOut => Shape { shares: 10, open: 1_000, ..hot },
            Self::Unpipelined => Shape { connections: 256, depth: 1, ..hot },
            Self::Single => Shape { connections: 1, depth: 1, ..hot },
            Self::Settle => Shape { seconds: None, users: 1_000_000, ..hot },
            Self::Send => chat,
            Self::Campaign => Shape { seconds: None, shares: 4_000_000, parts: Some(8), ..hot },
            Self::Rain => Shape { parts: Some(8), ..hot },
            Self::Overload => Shape { shares: 10_000_000, ..hot },
        }
    }
}

impl Shape {
    pub fn with(self, flags: &Flags) -> Self {
        Self {
            seconds: flags.seconds.or(self.seconds),
            rate: flags.rate.or(self.rate),
            connections: flags.connections.unwrap_or(self.connections),
            depth: flags.depth.unwrap_or(self.depth),
            shares: flags.shares.unwrap_or(self.shares),
            users: flags.users.unwrap_or(self.users),
            open: flags.open.unwrap_or(self.open),
            senders: flags.senders.unwrap_or(self.senders),
            parts: flags.parts.or(self.parts),
            coupons: flags.coupons.unwrap_or(self.coupons),
        }
    }

    pub fn pace(&self) -> Pace {
        Pace { seconds: self.seconds, rates: self.rate.into_iter().collect(), gives_up: false }
    }

    pub fn in_flight(&self) -> u64 {
        u64::from(self.connections) * u64::from(self.depth)
    }
}
