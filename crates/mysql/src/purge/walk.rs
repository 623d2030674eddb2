//! Goes through a table in the order of its key, a bounded range at a time.

use std::time::Duration;

use crate::{
    Database, Failure, Watch,
    archive::Tier,
    results::{Results, Row},
    sql::{Hex, Sql, Value, compare, or_true, sql},
};

const TRIES: u32 = 5;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub struct Table {
    pub name: &'static str,
    pub(super) tier: Tier,
    /// The columns of its primary key.
    pub(super) key: &'static str,
    /// The one among those that is not a number, if any.
    text_column: &'static str,
    /// How many rows one step takes. It is lower where a row may be large.
    rows_max: u64,
}

impl Table {
    pub(super) const fn new(name: &'static str, key: &'static str, rows_max: u64) -> Self {
        Self { name, tier: Tier::Hot, key, text_column: "", rows_max }
    }

    pub(super) const fn with_text(self, text_column: &'static str) -> Self {
        Self { text_column, ..self }
    }

    pub(super) fn in_tier(self, tier: Tier) -> Self {
        Self { tier, ..self }
    }

    fn read_key(&self, row: &mut Row) -> Option<Vec<Sql>> {
        let value = |column| match column == self.text_column {
            true => Some(sql!("{text}", text = Hex(&row.get::<Vec<u8>>()?))),
            false => Some(sql!("{number}", number = row.get::<i128>()?)),
        };
        self.key.split(", ").map(value).collect()
    }

    fn compare(&self, operator: &'static str, key: &[Sql]) -> Sql {
        compare(self.key, operator, &Vec::from_iter(key.iter().map(|it| it as &dyn Value)))
    }
}

/// In SQL it is the table under the alias `t`, to be read by its primary key.
impl Value for Table {
    fn write(&self, out: &mut Vec<u8>) {
        sql!("{name}{tier} t FORCE INDEX (PRIMARY)", name = self.name, tier = self.tier).write(out);
    }
}

pub(super) struct Walk<'a> {
    database: &'a Database,
    table: Table,
    /// A condition on the key.
    within: Sql,
    after: Option<Vec<Sql>>,
    rows: u64,
    is_done: bool,
}

impl<'a> Walk<'a> {
    pub fn new(database: &'a Database, table: Table, within: Sql) -> Self {
        Self { database, table, within, after: None, rows: 0, is_done: false }
    }

    /// The condition that finds the next range of rows. `None` after the last.
    pub async fn next(
        &mut self,
        stage: &'static str,
        watch: Watch<'_>,
    ) -> Result<Option<Sql>, Failure> {
        let Self { table, ref within, .. } = *self;
        if self.is_done {
            return Ok(None);
        }
        watch(stage, self.rows, 0);
        let after = or_true(self.after.as_ref().map(|key| table.compare(">", key)));
        let rest = sql!("({within}) AND {after}", within, after);
        let sql = sql! {
            "SELECT {key} FROM {table} WHERE {rest} ORDER BY {key} LIMIT 1 OFFSET {offset}",
            key = table.key, table, rest, offset = table.rows_max - 1
        };
        let mut results = persist(self.database, sql).await?;
        self.after = results.parse::<_, Vec<_>>("key", |row| table.read_key(row))?.pop();
        (self.rows, self.is_done) = (self.rows + table.rows_max, self.after.is_none());
        let end = or_true(self.after.as_ref().map(|key| table.compare("<=", key)));
        Ok(Some(sql!("{rest} AND {end}", rest, end)))
    }
}

/// Runs a script that is harmless to repeat. It outlasts a lock's time-out or a lost connection.
pub(super) async fn persist(database: &Database, sql: Sql) -> Result<Results, Failure> {
    retry(|| database.run(sql.clone())).await
}

pub(super) async fn retry<T, F>(step: impl Fn() -> F) -> Result<T, Failure>
where
    F: Future<Output = Result<T, Failure>>,
{
    for _ in 1..TRIES {
        match step().await {
            Ok(done) => return Ok(done),
            Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
        }
    }
    step().await
}
