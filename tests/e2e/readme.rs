//! The README's first screen.

use crate::support::*;

#[test]
fn its_example_prints_what_it_shows() {
    Daemon::start().follow_guide(include_str!("../../README.md"));
}

#[test]
fn so_does_the_chinese_one() {
    Daemon::start().follow_guide(include_str!("../../README.zh-CN.md"));
}
