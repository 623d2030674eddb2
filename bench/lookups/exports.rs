//! Times `hongbao export` into a pipe, and checks the sums of its rows.

use std::{
    fs,
    io::Read,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use hongbao_loadgen::hongbao::Hongbao;

use crate::{
    data::{Data, amount_of},
    verdict,
};

const TARGET_ROWS_PER_SEC: f64 = 200_000.0;
const TARGET_MIB: f64 = 100.0;
const ROWS_PER_MEMORY_READING: u64 = 10_000;

#[derive(Debug, Default, PartialEq)]
struct Sums {
    rows: u64,
    funded: i128,
    claimed: i128,
}

pub async fn time(daemon: &Hongbao, program: &Path, data: &Data) -> Result<()> {
    println!(
        "\n| Export | Rows | Rows a second | {TARGET_ROWS_PER_SEC} or more | Peak, MiB | Under {TARGET_MIB} MiB |"
    );
    println!("|---|--:|--:|---|--:|---|");
    let (envelope, rows) = data.crowded;
    let expected = Sums { rows, funded: 0, claimed: amount_of(rows).into() };
    export(daemon, program, &["shares", &envelope.to_string()], expected)?;

    let [from, to] = data.span;
    let statement = daemon.client().statement_of(Some(from), Some(to), None).await?;
    let expected =
        Sums { rows: data.entries(), funded: statement.funded, claimed: statement.claimed };
    let arguments = ["entries", "--from", &from.to_string(), "--to", &to.to_string()];
    export(daemon, program, &arguments, expected)
}

fn export(daemon: &Hongbao, program: &Path, arguments: &[&str], expected: Sums) -> Result<()> {
    let (name, mut command, started) = (arguments[0], Command::new(program), Instant::now());
    command.env_clear().env("HONGBAO_BINARY", &daemon.binary_address);
    command.env("HONGBAO_API_KEY", &daemon.api_key).arg("export").args(arguments);
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut pipe = child.stdout.take().expect("it is piped");
    // The CSV reader takes a byte order mark that arrives alone for the end of the file.
    pipe.read_exact(&mut [0; 3]).context("the export is empty")?;
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(1 << 16).from_reader(pipe);
    let header = reader.headers()?;
    let [kind, amount] = ["kind", "amount"].map(|name| header.iter().position(|it| it == name));
    let amount = amount.context("the export has no amounts")?;

    let (mut sums, mut row, mut peak) = (Sums::default(), csv::ByteRecord::new(), f64::NAN);
    while reader.read_byte_record(&mut row)? {
        if sums.rows % ROWS_PER_MEMORY_READING == 0 {
            peak = peak_mib(child.id()).unwrap_or(peak);
        }
        sums.rows += 1;
        let amount = i128::from(str::from_utf8(&row[amount])?.parse::<i64>()?);
        match kind.map(|kind| &row[kind]) {
            Some(b"send") => sums.funded -= amount,
            Some(b"claim") | None => sums.claimed += amount,
            Some(_) => {}
        }
    }
    ensure!(child.wait()?.success(), "the export of {name} failed");
    let (rows, rate) = (sums.rows, sums.rows as f64 / started.elapsed().as_secs_f64());
    let [is_fast, is_small] = [rate >= TARGET_ROWS_PER_SEC, peak < TARGET_MIB].map(verdict);
    println!("| {name} | {rows} | {rate:.0} | {is_fast} | {peak:.0} | {is_small} |");
    ensure!(sums == expected, "the export of {name} has {sums:?}, not {expected:?}");
    Ok(())
}

/// The most memory that a process has had so far, unless it has ended.
fn peak_mib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<f64>().ok()? / 1_024.0)
}
