//! Builds SQL scripts. Only this program's string literals become SQL; all other text is quoted.
//!
//! Prepared statements are not used: each would cost a round trip, and a commit has only one.

mod dialect;

use hongbao_rules::format::Mac;
use hongbao_types::{Amount, Id, LogId, ShareId, Text, Time, UserId, to_json};

pub use self::dialect::Dialect;

/// `sql!("SELECT … WHERE user = {user} LIMIT {limit}", user, limit = n + 1)` makes a new [`Sql`].
/// `sql!(script, "…", …)` adds a statement to `script`, writing the values straight into it.
///
/// Each value is a [`Value`]. A placeholder without a value, or a value without a placeholder, does
/// not compile. Call the macro with braces to keep rustfmt from giving each value its own line.
macro_rules! sql {
    (@value $name:ident) => { &$name };
    (@value $name:ident $value:expr) => { &$value };
    ($text:literal $($values:tt)*) => {{
        let mut script = $crate::sql::Sql::default();
        sql!(script, $text $($values)*);
        script
    }};
    ($script:ident, $text:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        // The compiler checks the names. `concat!` stops it from finding them among the variables.
        let _ = format_args!(concat!($text) $(, $name = "")*);
        $script.push_filled($text, &[$((stringify!($name), sql!(@value $name $($value)?))),*]);
    }};
}
pub(super) use sql;

/// Starts a transaction whose reads all see the same instant. The script must end with `COMMIT`.
pub const BEGIN_SNAPSHOT: &str = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;\
    START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

/// Follows the SELECT or DELETE of a join that must look each row up by its key. OceanBase would
/// otherwise scan the whole table for a hash join. MySQL and MariaDB pass over the hint.
pub const BY_KEY: &str = "/*+ OPT_PARAM('hash_join_enabled', 'false') \
    OPT_PARAM('optimizer_sortmerge_join_enabled', 'false') */";

/// A script of statements, or a part of one statement.
#[derive(Clone, Default)]
pub struct Sql(Vec<u8>);

/// What can fill a placeholder. A `&'static str` or an [`Sql`] is written as SQL, and a tuple as
/// the row `(a,b,c)`.
pub trait Value {
    fn write(&self, out: &mut Vec<u8>);
}

/// Bytes of any kind.
#[derive(Clone)]
pub struct Hex<'a>(pub &'a [u8]);

/// Bytes as a string literal, which is half the size of [`Hex`].
pub struct Quoted<'a>(pub &'a [u8]);

/// Something that is stored as JSON text.
pub struct Json<'a, T>(pub &'a T);

/// Values with a separator between them. No values are written as `NULL`, which matches nothing.
pub struct Joined<I>(pub &'static str, pub I);

/// Values between commas: the items of `IN (…)`, or the rows of `VALUES`.
pub fn list<I>(items: I) -> Joined<I> {
    Joined(",", items)
}

/// The condition `(a, b) > (1, 2)`, written as `(a > 1 OR a = 1 AND (b > 2))`. Neither server seeks
/// in an index for the short form.
pub fn compare(columns: &'static str, operator: &'static str, values: &[&dyn Value]) -> Sql {
    let value = values[0];
    let Some((column, others)) = columns.split_once(", ") else {
        return sql!("({columns} {operator} {value})", columns, operator, value);
    };
    let (strict, rest) = (&operator[..1], compare(others, operator, &values[1..]));
    sql!(
        "({column} {strict} {value} OR {column} = {value} AND {rest})",
        column,
        strict,
        value,
        rest
    )
}

/// Ends a SELECT so that it locks the rows of `table`. MySQL needs the name when the table is joined
/// to a JSON_TABLE, and MariaDB skips the comment.
pub fn for_update(table: &'static str) -> Sql {
    sql!("FOR UPDATE /*!80001 OF {table} */", table)
}

/// A condition that may be absent, such as the start of a list's first page.
pub fn or_true(condition: Option<Sql>) -> Sql {
    condition.unwrap_or_else(|| "TRUE".into())
}

impl Sql {
    /// For text that this program or the server wrote, and that has nothing of a user's in it.
    pub(super) fn trusted(text: String) -> Self {
        Self(text.into_bytes())
    }

    /// Adds a statement.
    pub fn push(&mut self, statement: impl Value) {
        if !self.is_empty() {
            self.0.push(b';');
        }
        statement.write(&mut self.0);
    }

    /// Adds a statement for [`sql!`], which has checked that each placeholder has a value.
    pub fn push_filled(&mut self, mut text: &'static str, values: &[(&str, &dyn Value)]) {
        self.push("");
        while let Some((before, rest)) = text.split_once('{') {
            let (name, after) = rest.split_once('}').expect("a placeholder is closed");
            let value = values.iter().find(|(known, _)| *known == name);
            before.write(&mut self.0);
            value.expect("a placeholder is only a name").1.write(&mut self.0);
            text = after;
        }
        text.write(&mut self.0);
    }

    /// Stops the script with an error, by overflowing an integer, unless `SELECT faults` gives zero.
    /// An UPDATE that matches no row is no error in SQL, so without a guard the COMMIT would run.
    pub fn guard(&mut self, faults: impl Value) {
        sql!(self, "SELECT 9223372036854775807 + {faults}", faults);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl From<&'static str> for Sql {
    fn from(text: &'static str) -> Self {
        Self(text.into())
    }
}

impl Value for Hex<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        out.extend_from_slice(b"x'");
        out.extend(self.0.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
        out.push(b'\'');
    }
}

impl Value for Quoted<'_> {
    /// This escaping is safe only under the `sql_mode` and character set that every session sets.
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"_binary'");
        let mut start = 0;
        for special in memchr::memchr2_iter(b'\'', b'\\', self.0) {
            out.extend_from_slice(&self.0[start..special]);
            out.extend([b'\\', self.0[special]]);
            start = special + 1;
        }
        out.extend_from_slice(&self.0[start..]);
        out.push(b'\'');
    }
}

impl<T: serde::Serialize> Value for Json<'_, T> {
    fn write(&self, out: &mut Vec<u8>) {
        Quoted(&to_json(self.0)).write(out);
    }
}

impl<I: IntoIterator<Item: Value> + Clone> Value for Joined<I> {
    fn write(&self, out: &mut Vec<u8>) {
        let mut items = self.1.clone().into_iter();
        items.next().write(out);
        for item in items {
            self.0.write(out);
            item.write(out);
        }
    }
}

impl<T: Value> Value for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => "NULL".write(out),
        }
    }
}

impl<T: Value> Value for &T {
    fn write(&self, out: &mut Vec<u8>) {
        T::write(self, out);
    }
}

impl<const MIN: usize, const MAX: usize> Value for Text<MIN, MAX> {
    fn write(&self, out: &mut Vec<u8>) {
        Quoted(self.as_bytes()).write(out);
    }
}

macro_rules! values {
    ($($($type:ty),+: |$value:ident, $out:ident| $write:expr;)*) => {$($(
        impl Value for $type {
            fn write(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write
            }
        }
    )+)*};
}

values! {
    &'static str: |text, out| out.extend_from_slice(text.as_bytes());
    Sql: |sql, out| out.extend_from_slice(&sql.0);
    &dyn Value: |value, out| (**value).write(out);
    u8, u16, u32, u64, usize, i64, i128: |n, out| out.extend(itoa::Buffer::new().format(*n).as_bytes());
    bool: |flag, out| u8::from(*flag).write(out);
    Amount: |amount, out| amount.units().write(out);
    Id: |id, out| id.bits().write(out);
    // A log fills two columns, `id` and `part`. A share adds its position as a third.
    LogId: |log, out| list([log.id().bits(), log.part().into()]).write(out);
    ShareId: |id, out| list([&id.log as &dyn Value, &id.position]).write(out);
    Time: |time, out| time.0.write(out);
    Mac: |mac, out| Hex(&mac.0).write(out);
    UserId: |user, out| Quoted(user.as_bytes()).write(out);
}

/// Implements [`Value`] for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Value, $($rest: Value),*> Value for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn write(&self, out: &mut Vec<u8>) {
                let ($first, $($rest),*) = self;
                out.push(b'(');
                $first.write(out);
                $(out.push(b','); $rest.write(out);)*
                out.push(b')');
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M);
