//! The times, and their medians as Markdown.

use std::time::Duration;

use hashlink::LinkedHashMap;

use crate::interfaces::Interface;

/// No warm call should take longer.
const SLOW: Duration = Duration::from_millis(50);

/// By the call's name, in the order in which they were first made.
#[derive(Default)]
pub struct Times(LinkedHashMap<String, Row>);

#[derive(Default)]
struct Row {
    is_warm: bool,
    samples: [Vec<Duration>; Interface::ALL.len()],
}

impl Times {
    pub fn add(&mut self, name: &str, is_warm: bool, through: Interface, time: Option<Duration>) {
        if !self.0.contains_key(name) {
            self.0.insert(name.into(), Row { is_warm, ..Row::default() });
        }
        self.0[name].samples[through as usize].extend(time);
    }
}

impl Row {
    fn median(&self, interface: Interface) -> Option<String> {
        let mut samples = self.samples[interface as usize].clone();
        samples.sort_unstable();
        let median = *samples.get(samples.len() / 2)?;
        let ms = median.as_secs_f64() * 1e3;
        let text = format!("{ms:.*}", usize::from(ms < 10.0) + usize::from(ms < 1.0));
        Some(if self.is_warm && median > SLOW { format!("**{text}**") } else { text })
    }
}

pub fn markdown(small: &Times, large: &Times) -> String {
    let mut text = format!(
        "Median milliseconds, small / large. A warm call over {} ms is in bold. A cold one is timed \
         once, after a restart of the daemon.\n\n\
         | Call | Binary | HTTP | Command line | Python |\n|---|--:|--:|--:|--:|\n",
        SLOW.as_millis()
    );
    for (name, row) in &small.0 {
        let cell =
            |through| Some([row.median(through)?, large.0[name].median(through)?].join(" / "));
        let cells = Interface::ALL.map(|through| cell(through).unwrap_or_default());
        text += &format!("| {name} | {} |\n", cells.join(" | "));
    }
    text
}
