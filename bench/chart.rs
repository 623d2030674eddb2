//! The main comparisons as an SVG bar chart, which follows the reader's light or dark theme.

use crate::plan::{CASES, Case, Contender, RATE};
use crate::results::{Results, Row};
use crate::table::number;

const CHARTED: [&str; 3] = ["hot", "chat", "sale"];
const WIDTH: u32 = 820;
const MARGIN: u32 = 28;
const BARS_LEFT: u32 = 236;
/// Leaves room for the longest bar's figures.
const BAR_WIDTH_MAX: f64 = 400.0;
const BAR_PITCH: u32 = 25;

const STYLE: &str = "
text { font: 13px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 }
.title { font-size: 17px; font-weight: 600 }
.note { font-size: 12px; font-weight: 400; fill: #656d76 }
.ours text, .rate { font-weight: 600 }
.ours rect { fill: #de2910 }
.redis rect { fill: #7d8fa6 }
.volatile rect { fill: #7d8fa6; fill-opacity: .35 }
.sql rect { fill: #d9a441 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .card { fill: #0d1117; stroke: #3d444d }
  .note { fill: #9198a1 }
  .ours rect { fill: #f5503a }
}
";

pub fn svg(results: &Results) -> String {
    let (mut shapes, mut y) = (Vec::new(), 0);
    for case in CASES.iter().filter(|case| CHARTED.contains(&case.name)) {
        panel(results, case, &mut shapes, &mut y);
    }
    let machine = results.setting[0].replace('&', "&amp;").replace('<', "&lt;");
    shapes.push(format!(r#"<text class="note" x="{MARGIN}" y="{}">{machine}</text>"#, y + 34));
    let height = y + 56;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">
<title>Operations a second: hongbao beside Redis and plain SQL</title>
<style>{STYLE}</style>
<rect class="card" x=".5" y=".5" width="{}" height="{}" rx="10"/>
{}
</svg>
"#,
        WIDTH - 1,
        height - 1,
        shapes.join("\n"),
    )
}

fn panel(results: &Results, case: &Case, shapes: &mut Vec<String>, y: &mut u32) {
    // Redis runs beside each server, and is drawn once.
    let is_drawn =
        |row: &&Row| row.contender.uses_the_database() || row.server == results.rows[0].server;
    let rows = results.rows.iter().filter(|row| row.case == case.name).filter(is_drawn);
    let mut bars: Vec<_> = rows.filter_map(|row| Some((row.figure(RATE)?, row))).collect();
    bars.sort_by(|a, b| b.0.total_cmp(&a.0));
    let Some(&(fastest, _)) = bars.first() else { return };
    shapes.push(format!(
        r#"<text class="title" x="{MARGIN}" y="{}">{}<tspan class="note" dx="10">a second</tspan></text>"#,
        *y + 40,
        case.about,
    ));
    *y += 54;
    for (rate, row) in bars {
        shapes.push(bar(row, rate, (rate / fastest * BAR_WIDTH_MAX).max(1.5), *y));
        *y += BAR_PITCH;
    }
}

fn bar(row: &Row, rate: f64, width: f64, y: u32) -> String {
    let class = match row.contender {
        Contender::Hongbao => "ours",
        Contender::Redis => "redis",
        Contender::RedisVolatile => "volatile",
        Contender::OneTrip | Contender::Locking => "sql",
    };
    let server = match row.contender.uses_the_database() {
        true => format!(" on {}", row.server),
        false => String::new(),
    };
    let p99 = number(row.figure("p99_ms").unwrap_or_default());
    format!(
        r#"<g class="{class}" transform="translate({BARS_LEFT} {y})"><text x="-10" y="14" text-anchor="end">{}{server}</text><rect width="{width:.1}" height="19" rx="2"/><text class="rate" x="{:.1}" y="14">{}<tspan class="note" dx="8">p99 {p99} ms</tspan></text></g>"#,
        row.contender.name(),
        width + 8.0,
        number(rate),
    )
}
