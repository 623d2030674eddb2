//! hongbao as the system under test: the binary protocol for the load, and SQL for reading back.

use std::{sync::Arc, time::Duration};

use ahash::AHashSet;
use anyhow::{Context, Result, bail, ensure};
use futures_util::future::{BoxFuture, try_join_all};
use hongbao_client::{Client, Options, Tls, wire};
use hongbao_types::{Amount, Code, CouponPart, Id, Kind, LogId, Transfer, UserId};
pub use mysql_async::Conn;
use mysql_async::prelude::{FromRow, Queryable};
use tokio::time::{Instant, sleep};

use crate::{
    binary::Binary,
    op::{PREFIX, User},
    system::{Socket, System},
    tally::{Balances, Tally},
};

const IDS_PER_QUERY: usize = 1_000;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(60);

/// A running daemon and its databases.
#[derive(Clone)]
pub struct Hongbao {
    pub binary_address: String,
    pub api_key: String,
    pub ledger_url: String,
    pub set_urls: Vec<String>,
    pub tls: Option<Tls>,
    pub storage: Arc<dyn Storage>,
}

/// The parts of reading back that need the daemon's own code, which this crate does not depend on.
pub trait Storage {
    /// Connects as the daemon does: with its TLS settings, and to the primary of a group.
    fn connect<'a>(&'a self, url: &'a str) -> BoxFuture<'a, Result<Conn>>;

    /// Adds to `tally` what one stored page says about the `wanted` envelopes and sales.
    fn tally_page(&self, tally: &mut Tally, wanted: &AHashSet<u64>, page: Page) -> Result<()>;

    /// The user of each entry in one row of the inbox.
    fn users_in(&self, row: InboxRow) -> Result<Vec<UserId>>;
}

/// The columns `start`, `count` and `body` of a row of `inbox`.
pub type InboxRow = (u32, u32, Vec<u8>);

/// The columns `id`, `part` and `body` of a row of `pages`.
pub type Page = (u64, u8, Vec<u8>);

impl System for Hongbao {
    type Link = Socket<Binary>;

    async fn connect(&self) -> Result<Self::Link> {
        let Self { binary_address, api_key, tls, .. } = self;
        match wire::open(binary_address, api_key, tls.as_ref(), TIMEOUT).await {
            Ok((stream, _)) => Ok(Socket::new(stream, Binary::default())),
            Err(refusal) if refusal.code == Code::Unauthorized => {
                bail!("the daemon refused us: {refusal}")
            }
            Err(refusal) => {
                Err(refusal).context("no daemon answers: start one, or set HONGBAO_BINARY")
            }
        }
    }

    async fn stored(&self, items: &[u64]) -> Result<Tally> {
        let is_in_ledger =
            |id: &u64| Id::from_bits(*id).is_some_and(|id| id.kind() == Kind::Ledger);
        let (redemptions, wanted): (_, Vec<u64>) = items.iter().copied().partition(is_in_ledger);
        let mut logs: Vec<u64> = wanted.iter().map(|id| LogId(*id).host().0).collect();
        let wanted = AHashSet::from_iter(wanted);
        logs.sort_unstable();
        logs.dedup();
        let mut tally = Tally::default();
        for url in &self.set_urls {
            let page = |page| self.storage.tally_page(&mut tally, &wanted, page);
            let set = self.open_database(url).await?;
            for_each_by_id(set, "SELECT id, part, body FROM pages", &logs, page).await?;
        }
        let redemption = |(id, name, covered, parts): (u64, String, u64, Vec<u8>)| {
            let coupons = serde_json::from_slice::<Vec<CouponPart>>(&parts)?.len() as u64;
            tally.redemption(id, user(&name)?, covered, coupons);
            Ok(())
        };
        let select = "SELECT id, user, covered, coupons FROM redemptions";
        let ledger = self.open_database(&self.ledger_url).await?;
        for_each_by_id(ledger, select, &redemptions, redemption).await?;
        Ok(tally)
    }

    /// Waits for the folding too, so that it does not run beside the checkouts.
    async fn post_coupons(&self) -> Result<()> {
        self.await_folding().await
    }

    /// Counts on the first SET's server, for all of that server's clients. OceanBase has no such count.
    async fn statements(&self) -> Result<Option<u64>> {
        let mut database = self.open_database(&self.set_urls[0]).await?;
        let row = database.query_first("SHOW GLOBAL STATUS LIKE 'Questions'").await?;
        Ok(row.map(|(_, count): (String, u64)| count))
    }
}

impl Hongbao {
    /// The benchmark makes up money, which must never mix with anyone's real money.
    pub async fn check_ledger_is_disposable(&self) -> Result<()> {
        let mut ledger = self.open_database(&self.ledger_url).await?;
        let query = "SELECT EXISTS (SELECT 1 FROM meta WHERE name = 'dev' OR value = 'shadow')";
        let is_marked = ledger.query_first(query).await;
        if is_marked.context("cannot read the ledger: run `hongbao migrate`")? != Some(true) {
            self.check_for_strangers(&mut ledger).await?;
        }
        self.check_daemon_uses(&mut ledger).await
    }

    /// Reads the inbox before the wallets, so that an entry which is folded meanwhile is still seen.
    async fn check_for_strangers(&self, ledger: &mut Conn) -> Result<()> {
        const REFUSAL: &str = "this ledger holds other people's wallets, and the benchmark makes up money: \
            run it against `hongbao dev`, with a shadow key, or against a daemon with a database of its own";
        let check_row = |row| {
            ensure!(
                self.storage.users_in(row)?.iter().all(|user| user.starts_with(PREFIX)),
                REFUSAL
            );
            Ok(())
        };
        for_each_row(ledger, "SELECT start, count, body FROM inbox", check_row).await?;
        let query = format!("SELECT 1 FROM wallets WHERE user NOT LIKE '{PREFIX}%' LIMIT 1");
        ensure!(ledger.query_first::<u8, _>(query).await?.is_none(), REFUSAL);
        Ok(())
    }

    /// Checks that the daemon uses the ledger that was just checked. It asks for a withdrawal from
    /// an empty wallet, which moves no money but leaves its idempotency key in the daemon's ledger.
    async fn check_daemon_uses(&self, ledger: &mut Conn) -> Result<()> {
        self.connect().await?;
        let key = format!("{PREFIX}probe-{:016x}", rand::random::<u64>());
        let (nobody, cent) =
            (key.parse().expect("it is a name"), Transfer { amount: Amount::ONE, reference: None });
        if let Err(error) = self.client().withdraw(&nobody, &cent, Some(&key)).await {
            ensure!(error.code == Code::InsufficientFunds, "the daemon refused us: {error}");
        }
        let query = format!("SELECT 1 FROM orders WHERE idempotency_key = '{key}'");
        ensure!(
            ledger.query_first(query).await? == Some(1),
            "the daemon at {} does not keep the ledger that HONGBAO_MYSQL_URL names",
            self.binary_address,
        );
        Ok(())
    }

    pub fn client(&self) -> Client {
        let options = Options { tls: self.tls.clone(), ..Options::default() };
        Client::with_options([&self.binary_address], &self.api_key, options)
    }

    /// Waits until the API shows every share in its winner's balance and in the feed.
    pub async fn await_settlement(&self) -> Result<()> {
        let mut sets = self.open_sets().await?;
        await_none("entries to settle", async || outbox_entries(&mut sets).await).await
    }

    /// Waits until the SQL views `entries` and `wallets` show every share too.
    pub async fn await_folding(&self) -> Result<()> {
        self.await_settlement().await?;
        let mut ledger = self.open_database(&self.ledger_url).await?;
        await_none("entries to fold", async || inbox_entries(&mut ledger).await).await
    }

    /// Lengthens the daemon's short time-outs, because a read-back may take minutes.
    async fn open_database(&self, url: &str) -> Result<Conn> {
        let mut database = self.storage.connect(url).await?;
        database.query_drop("SET wait_timeout = 3600, net_write_timeout = 3600").await?;
        Ok(database)
    }

    async fn open_sets(&self) -> Result<Vec<Conn>> {
        try_join_all(self.set_urls.iter().map(|url| self.open_database(url))).await
    }

    /// Waits until the sale's stored row shows all of its stock as available.
    pub async fn await_stock(&self, sale: u64, stock: u64) -> Result<()> {
        let set = Id::from_bits(sale).context("not a sale's id")?.log(0).set();
        let url =
            self.set_urls.get(usize::from(set)).context("the sale's SET is not configured")?;
        let mut database = self.open_database(url).await?;
        let query = format!("SELECT {stock} - remaining_count FROM envelopes WHERE id = {sale}");
        let held = async || database.query_first(&query).await?.context("the sale has no row");
        await_none("units held", held).await
    }

    /// What the made-up claimants have in their wallets, once everything is folded.
    pub async fn balances(&self) -> Result<Balances> {
        self.await_folding().await?;
        let mut balances = Balances::default();
        let query = format!("SELECT user, balance FROM wallets WHERE user LIKE '{PREFIX}%'");
        let each = |(name, balance): (String, u64)| {
            User::named(&name).into_iter().for_each(|user| balances.credit(user, balance));
            Ok(())
        };
        for_each_row(&mut self.open_database(&self.ledger_url).await?, &query, each).await?;
        Ok(balances)
    }
}

/// The entries that are waiting to be folded.
pub async fn inbox_entries(ledger: &mut Conn) -> Result<u64> {
    let query = "SELECT c.entries - f.entries FROM counters c JOIN folded f USING (id)";
    ledger.query_first(query).await?.context("the ledger has no counters")
}

async fn outbox_entries(sets: &mut [Conn]) -> Result<u64> {
    let mut entries = 0;
    for set in sets {
        entries +=
            set.query_first("SELECT COALESCE(SUM(entries), 0) FROM outbox").await?.unwrap_or(0);
    }
    Ok(entries)
}

/// Waits for a count to fall to zero, for as long as it keeps falling.
async fn await_none(what: &str, mut count: impl AsyncFnMut() -> Result<u64>) -> Result<()> {
    let (mut least, mut fell_at) = (u64::MAX, Instant::now());
    while let left @ 1.. = count().await? {
        if left < least {
            (least, fell_at) = (left, Instant::now());
        }
        ensure!(fell_at.elapsed() < TIMEOUT, "the daemon is stuck with {left} {what}");
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

/// Streams a result, however large it is.
pub async fn for_each_row<T: FromRow>(
    database: &mut Conn,
    query: &str,
    mut each: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut rows = database.query_iter(query).await?;
    while let Some(row) = rows.next().await? {
        each(T::from_row_opt(row)?)?;
    }
    Ok(())
}

async fn for_each_by_id<T: FromRow>(
    mut database: Conn,
    select: &str,
    ids: &[u64],
    mut each: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    for ids in ids.chunks(IDS_PER_QUERY) {
        let list = ids.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        for_each_row(&mut database, &format!("{select} WHERE id IN ({list})"), &mut each).await?;
    }
    Ok(())
}

/// The user that a stored row names.
pub fn user(name: &str) -> Result<User> {
    User::named(name).context("a row of the benchmark's names a stranger")
}
