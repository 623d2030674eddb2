//! Writes a database's tables as SQL that is readable, and that both servers take.

use mysql_async::{Row, Value};

use crate::support::Database;

/// Views are left out: they hold nothing, and `hongbao migrate` makes them.
pub fn sql(db: &Database) -> String {
    let mut sql = String::from("-- hongbao's stored data, as make.rs left it. Do not edit.\n");
    let tables: Vec<(String, String)> = db.rows("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'");
    for (table, _) in tables {
        let (_, definition): (String, String) = db.one(&format!("SHOW CREATE TABLE {table}"));
        let rows: Vec<_> = db.rows(&format!("SELECT * FROM {table}")).iter().map(tuple).collect();
        // The dump keeps all its history, so that the tests can purge it.
        if matches!(&*table, "purges" | "purged_sums") {
            sql += &format!("\n{definition};\n");
            continue;
        }
        assert!(!rows.is_empty(), "nothing in the dump has a row in `{table}`");
        let per_line = if matches!(&*table, "slots" | "writers") { 128 } else { 1 };
        let lines: Vec<_> = rows.chunks(per_line).map(|line| line.join(",")).collect();
        sql += &format!("\n{definition};\nINSERT INTO {table} VALUES\n{};\n", lines.join(",\n"));
    }
    sql
}

fn tuple(row: &Row) -> String {
    let literal = |index: usize| match &row[index] {
        Value::Bytes(bytes) => match str::from_utf8(bytes) {
            Ok(text) if row.columns_ref()[index].column_type().is_numeric_type() => text.into(),
            Ok(text) if !text.contains(char::is_control) => {
                format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
            }
            _ => bytes.iter().fold("0x".into(), |hex, byte| format!("{hex}{byte:02x}")),
        },
        other => other.as_sql(false),
    };
    format!("({})", (0..row.len()).map(literal).collect::<Vec<String>>().join(","))
}
