//! The README's first screen.

use crate::support::*;

#[test]
fn its_example_prints_what_it_shows() {
    Daemon::start().follow_guide(include_str!("../../README.md"));
}
