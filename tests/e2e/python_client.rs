//! The Python client's own tests, on a copy that pip has installed.

use crate::support::*;

const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python");

#[test]
fn the_installed_package_passes_its_tests() {
    let (daemon, installed) = (Daemon::start(), scratch_dir());
    let mut pip = python();
    pip.args(["-B", "-m", "pip", "install", "--no-index", "--no-build-isolation", PACKAGE]);
    pip.arg("--target").arg(installed.path());
    run(pip).success();

    let mut tests = python();
    tests.args(["-B", "-m", "unittest", "discover", &format!("{PACKAGE}/tests")]);
    tests.current_dir(installed.path());
    tests.env("HONGBAO_BINARY", daemon.binary_address()).env("HONGBAO_API_KEY", API_KEY);
    let finished = run(tests);
    assert!(!finished.stderr.contains("Ran 0 tests"), "{}", finished.stderr);
    finished.success();
}
