//! Reads the results of a script into this program's types.

use std::{mem, time::Duration};

use hongbao_rules::format::Mac;
use hongbao_types::{Amount, Id, LogId, ShareId, Text, Time, UserId};
use mysql_async::Value;

use crate::Failure;

/// The results of those statements of a script that return rows. Each method takes the next result.
/// Its `what` names the thing that a row holds, for the error if the row is malformed.
pub struct Results(pub(super) std::vec::IntoIter<Vec<mysql_async::Row>>);

/// One row, which is read from left to right.
pub struct Row {
    values: Vec<Value>,
    next: usize,
}

/// What can be read from the next column of a row, or the next few. `None` if they are malformed.
pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Option<Self>;
}

impl Results {
    pub fn parse<T, C: FromIterator<T>>(
        &mut self,
        what: &str,
        mut parse: impl FnMut(&mut Row) -> Option<T>,
    ) -> Result<C, Failure> {
        let rows = self.0.next().ok_or_else(|| Failure::malformed("result"))?;
        let parsed = rows.into_iter().map(|row| parse(&mut Row { values: row.unwrap(), next: 0 }));
        parsed.collect::<Option<C>>().ok_or_else(|| Failure::malformed(what))
    }

    pub fn rows<T: FromRow>(&mut self, what: &str) -> Result<Vec<T>, Failure> {
        self.parse(what, T::from_row)
    }

    pub fn first<T: FromRow>(&mut self) -> Result<Option<T>, Failure> {
        Ok(self.rows("row")?.into_iter().next())
    }

    /// The first row, which must exist.
    pub fn one<T: FromRow>(&mut self, what: &str) -> Result<T, Failure> {
        self.rows(what)?.into_iter().next().ok_or_else(|| Failure::malformed(what))
    }

    pub fn has_rows(&mut self) -> Result<bool, Failure> {
        Ok(self.first::<()>()?.is_some())
    }
}

impl Row {
    pub fn get<T: FromRow>(&mut self) -> Option<T> {
        T::from_row(self)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(self.bytes()?).ok()
    }

    /// Goes back to the first column. A column that was read as a `Vec<u8>` is empty by then.
    pub fn rewind(&mut self) -> &mut Self {
        self.next = 0;
        self
    }

    /// The server answers a script with every value as text, or as NULL.
    fn bytes(&mut self) -> Option<&mut Vec<u8>> {
        self.next += 1;
        let Value::Bytes(bytes) = self.values.get_mut(self.next - 1)? else { return None };
        Some(bytes)
    }
}

impl<T: FromRow> FromRow for Option<T> {
    fn from_row(row: &mut Row) -> Option<Self> {
        let is_null = *row.values.get(row.next)? == Value::NULL;
        row.next += usize::from(is_null);
        if is_null { Some(None) } else { row.get().map(Some) }
    }
}

impl<const MIN: usize, const MAX: usize> FromRow for Text<MIN, MAX> {
    fn from_row(row: &mut Row) -> Option<Self> {
        row.get::<String>()?.try_into().ok()
    }
}

/// Implements [`FromRow`], either with an expression or for a struct whose fields are listed in the
/// order of their columns.
macro_rules! from_row {
    ($type:ident { $($field:ident),+ }) => {
        from_row! { $type: |row| Some(Self { $($field: row.get()?),+ }); }
    };
    ($($($type:ty),+: |$row:ident| $read:expr;)+) => {$($(
        impl $crate::results::FromRow for $type {
            fn from_row($row: &mut $crate::results::Row) -> Option<Self> {
                $read
            }
        }
    )+)+};
}
pub(super) use from_row;

from_row! {
    u8, u16, u32, u64, usize, i64, i128: |row| btoi::btoi(row.bytes()?).ok();
    String, UserId: |row| str::from_utf8(row.bytes()?).ok()?.parse().ok();
    Vec<u8>: |row| row.bytes().map(mem::take);
    [u8; 16]: |row| row.bytes()?[..].try_into().ok();
    bool: |row| row.get::<u8>()?.try_into().ok();
    (): |_row| Some(());
    Amount: |row| Amount::new(row.get()?);
    Id: |row| Id::from_bits(row.get()?);
    LogId: |row| Some(LogId(row.get::<u64>()? | u64::from(row.get::<u8>()?)));
    ShareId: |row| Some(ShareId { log: row.get::<Id>()?.log(row.get()?), position: row.get()? });
    Time: |row| row.get().map(Time);
    Duration: |row| row.get().map(Duration::from_millis);
    Mac: |row| row.get().map(Mac);
}

/// Implements [`FromRow`] for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: FromRow, $($rest: FromRow),*> FromRow for ($first, $($rest),*) {
            fn from_row(row: &mut Row) -> Option<Self> {
                Some((row.get()?, $(row.get::<$rest>()?),*))
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F);
