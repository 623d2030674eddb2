//! The tests of the clients' generator, on the document that a real daemon serves.

use crate::support::*;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/generator/tests");

#[test]
fn the_clients_are_up_to_date_and_a_new_call_reaches_each() {
    let (daemon, mut tests) = (Daemon::start(), python());
    tests.args(["-B", "-m", "unittest", "discover", TESTS]);
    tests.env("HONGBAO_HTTP", &daemon.api.address).env("HONGBAO_BINARY", daemon.binary_address());
    tests.env("HONGBAO_API_KEY", API_KEY).env("PYTHONUTF8", "1");
    let finished = run(tests);
    assert!(!finished.stderr.contains("Ran 0 tests"), "{}", finished.stderr);
    finished.success();
}
