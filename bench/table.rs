//! The results as Markdown, lined up so that it also reads well in a terminal.

use std::iter;

use comfy_table::{CellAlignment, Table, presets::ASCII_MARKDOWN};
use hongbao_devdb::Flavor;

use crate::{
    plan::{Bound, CASES, Contender, INBOX_AT_END, LAG_MAX, LAG_MEDIAN, RATE, TARGETS, Target},
    results::{Results, Row, server_name},
};

const COLUMNS: [(&str, &str); 8] = [
    ("lag p50 s", LAG_MEDIAN),
    ("lag max s", LAG_MAX),
    ("inbox at end", INBOX_AT_END),
    ("p50 ms", "p50_ms"),
    ("p99 ms", "p99_ms"),
    ("p99.9 ms", "p999_ms"),
    ("CPU µs/op", "cpu_micros_per_op"),
    ("peak MiB", "memory_mib"),
];

const LEGEND: &str = "Figures are medians of the runs, but the longest lag and the slowest amendment \
    are those of the worst run. \
    The spread is from the slowest run to the fastest. \
    Lag is the time from a share's answer until its winner's balance and the feed have it. \
    CPU is that of all the servers, without the load generator. \
    Memory is that of the daemon or of Redis, without the database.";

pub fn markdown(results: &Results) -> String {
    let mut sections = vec![format!("- {}", results.setting.join("\n- ")), LEGEND.into()];
    for (index, flavor) in
        [Flavor::MariaDb, Flavor::MySql, Flavor::OceanBase].into_iter().enumerate()
    {
        let server = server_name(flavor);
        if results.rows.iter().any(|row| row.server == server) {
            let targets =
                TARGETS.iter().filter_map(|target| verdict(results, server, index, target));
            sections.push(format!("## On {server}"));
            sections.extend(rates(results, server));
            sections.extend(table(["case", "figure", "measured", "target", "met"], 2, targets));
            sections.extend(own_figures(results, server));
        }
    }
    sections.extend(results.failures.iter().map(|failure| format!("FAILED: {failure}")));
    sections.join("\n\n") + "\n"
}

fn rates(results: &Results, server: &str) -> Option<String> {
    let line = |row: &Row| {
        let (rate, ours) =
            (row.figure(RATE)?, results.figure(server, (row.case, Contender::Hongbao, RATE)));
        let load = format!("{} × {}", row.figure("connections")?, row.figure("depth")?);
        let figures = COLUMNS.map(|(_, figure)| row.figure(figure).map(number).unwrap_or_default());
        let lead = ours.filter(|_| row.contender != Contender::Hongbao);
        let lead = lead.map(|ours| format!("{}×", number(ours / rate))).unwrap_or_default();
        let spread =
            row.spread(RATE).map(|(low, high)| format!("{} to {}", number(low), number(high)));
        let names = [
            row.case.into(),
            row.contender.name().into(),
            load,
            number(rate),
            spread.unwrap_or_default(),
        ];
        Some([&names[..], &figures, &[lead, yes_or_no(row.is_verified())]].concat())
    };
    let rows = CASES.iter().flat_map(|case| {
        let contenders = iter::once(&Contender::Hongbao).chain(case.baselines);
        contenders.filter_map(|&contender| results.row(server, case.name, contender))
    });
    let header = ["case", "system", "load", "per second", "spread"]
        .into_iter()
        .chain(COLUMNS.map(|(title, _)| title));
    table(header.chain(["hongbao is", "verified"]), 2, rows.filter_map(line))
}

fn verdict(results: &Results, server: &str, index: usize, target: &Target) -> Option<Vec<String>> {
    let mut value = results.figure(server, (target.case, Contender::Hongbao, target.figure))?;
    let mut figure = target.figure.to_owned();
    if let Some(over @ (case, contender, _)) = target.over {
        value /= results.figure(server, over)?;
        figure += &format!(" ÷ {} in {case}", contender.name());
    }
    let (bound, is_met) = match target.bound {
        Bound::AtLeast(least) => {
            least.get(index)?.map(|least| (format!("≥ {least}"), value >= least))?
        }
        Bound::AtMost(most) => (format!("≤ {most}"), value <= most),
    };
    Some(vec![target.case.into(), figure, number(value), bound, yes_or_no(is_met)])
}

fn own_figures(results: &Results, server: &str) -> Option<String> {
    let is_ours = |row: &&Row| row.contender == Contender::Hongbao && row.server == server;
    let lines = results.rows.iter().filter(is_ours).flat_map(|row| {
        let line = |&figure: &&str| {
            Some(vec![row.case.into(), figure.into(), number(row.figure(figure)?)])
        };
        row.runs[0].own_figures.iter().filter_map(line)
    });
    table(["case", "figure", "measured"], 2, lines)
}

/// Columns after the first `words` are numbers. `None` if there are no rows.
fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    words: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> Option<String> {
    let mut table = Table::new();
    table
        .load_style(ASCII_MARKDOWN)
        .set_header(header.into_iter().collect::<Vec<_>>())
        .add_rows(rows);
    for column in table.column_iter_mut().skip(words) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    (!table.is_empty()).then(|| table.to_string())
}

fn yes_or_no(is_so: bool) -> String {
    if is_so { "yes" } else { "NO" }.into()
}

/// Three significant digits, or a whole number with commas.
pub fn number(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => {
            let digits = format!("{value:.0}");
            let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            groups.collect::<Vec<_>>().join(",")
        }
    }
}
