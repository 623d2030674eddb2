//! Daemons that find each other by a DNS name. The resolver is dnsmasq, in namespaces of the test's own.

use std::{
    env,
    fs::{self, File},
    net::Ipv4Addr,
    path::PathBuf,
    process::{Command, Stdio},
};

use hongbao_devdb::{Memcached, Process};

use crate::support::*;

/// Set for the copy of this program that runs inside the namespaces.
const INSIDE: &str = "DISCOVERY_TEST_IS_INSIDE";
/// The resolver's search list completes it, as in Kubernetes.
const NAME: &str = "peers";
const DOMAIN: &str = "cluster.test";
const PORT: u16 = 8681;

/// Runs one test again, with a network and an `/etc/resolv.conf` that nothing else sees.
fn run_inside(test: &str) {
    let dir = scratch_dir();
    let settings = dir.path().join("resolv.conf");
    fs::write(&settings, format!("nameserver 127.0.0.1\nsearch {DOMAIN}\n")).unwrap();
    let script = "PATH=$PATH:/usr/sbin && ip link set lo up && mount --bind \"$0\" /etc/resolv.conf && \
        for n in 2 3; do ip address add fd00::$n dev lo nodad || exit; done && exec \"$@\"";
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "--net", "sh", "-c", script]).arg(settings);
    command.arg(env::current_exe().unwrap()).args(["--exact", test]).env(INSIDE, "1");
    assert!(run(command).success().contains("1 passed"));
}

struct Resolver {
    process: Process,
    hosts: PathBuf,
}

impl Resolver {
    fn start(setup: &Setup) -> Self {
        let hosts = setup.file("hosts", "");
        let mut command = Command::new("dnsmasq");
        command.args(["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]);
        command.arg(format!("--local=/{DOMAIN}/")).arg(format!("--addn-hosts={}", hosts.display()));
        let log = setup.file("dnsmasq.log", "");
        command.stdin(Stdio::null()).stderr(File::create(&log).unwrap());
        let process = Process::spawn(command).expect("install the package dnsmasq-base");
        // Until then, SIGHUP would end it.
        eventually("dnsmasq", || fs::read_to_string(&log).unwrap().contains("read "));
        Self { process, hosts }
    }

    fn answer(&mut self, ips: &[&str]) {
        let lines: Vec<_> = ips.iter().map(|ip| format!("{ip} {NAME}.{DOMAIN}\n")).collect();
        fs::write(&self.hosts, lines.concat()).unwrap();
        self.process.signal(Signal::HUP);
    }
}

/// A daemon with a memcached of its own, which it knows by loopback and its peers by `ip`.
fn pod(setup: &Setup, ip: &str) -> Daemon {
    let sidecar = Memcached::start_at(Ipv4Addr::UNSPECIFIED).unwrap();
    let local = sidecar.address().replace("0.0.0.0", "127.0.0.1");
    let setup = setup.clone().with_memcached(sidecar).env("HONGBAO_MEMCACHED", local);
    setup.env("HONGBAO_BINARY", format!("{ip}:{PORT}")).serve()
}

#[track_caller]
fn await_peers(daemons: &[&Daemon], count: u32) {
    for daemon in daemons {
        let found = || ["hongbao_peers ", "hongbao_peers_down"].map(|name| daemon.metric(name));
        eventually_eq(found, [count.into(), 0.0]);
    }
}

#[test]
fn peers_are_followed_as_they_come_and_go() {
    if env::var_os(INSIDE).is_none() {
        return run_inside("discovery::peers_are_followed_as_they_come_and_go");
    }
    let setup = Setup::fresh().env("HONGBAO_PEERS_DNS", format!("{NAME}:{PORT}"));
    setup.run(&["migrate"]).success();
    let mut resolver = Resolver::start(&setup);
    come_and_go(&setup.clone().env("HONGBAO_ALLOW_PLAINTEXT", true), &mut resolver);
    meet_over_ipv6_and_tls(&setup, &mut Resolver::start(&setup));
}

/// Leaves the resolver dead.
fn come_and_go(setup: &Setup, resolver: &mut Resolver) {
    let ips = ["127.0.0.2", "127.0.0.3", "127.0.0.4"];
    let failures = |daemon: &Daemon| daemon.metric("hongbao_peer_lookups_total{outcome=\"failed\"");
    let (first, mut second) = (pod(setup, ips[0]), pod(setup, ips[1]));
    eventually("a look-up of a name that does not exist yet", || failures(&first) > 0.0);
    first.claim(&first.fund_and_send(json!({"total": 1, "count": 1})), "early").ok();

    resolver.answer(&ips[..2]);
    await_peers(&[&first, &second], 2);
    let envelope = eventually_some("an envelope whose home is the second daemon", || {
        let envelope = first.fund_and_send(json!({"total": 100, "count": 100}));
        first.claim(&envelope, "ann").ok();
        (second.metric("hongbao_commits_total") > 0.0).then_some(envelope)
    });

    second.kill();
    second.setup.memcached().kill();
    first.claim(&envelope, "bob").ok();
    let sidecar = second.setup.variable("HONGBAO_MEMCACHED").unwrap().replace("127.0.0.1", ips[1]);
    eventually("a try of the home's memcached", || first.log().contains(&sidecar));

    let third = pod(setup, ips[2]);
    resolver.answer(&ips);
    eventually_eq(|| first.metric("hongbao_peers "), 3.0);
    resolver.answer(&[ips[2], ips[0]]);
    await_peers(&[&first, &third], 2);
    eventually_eq(|| first.metric("hongbao_memcached_down"), 0.0);
    let log = first.log();
    let events_of_third =
        |what| log.lines().filter(|line| line.contains(ips[2]) && line.contains(what)).count();
    // On a slow machine a heartbeat may be late, but no other cause may reopen the link.
    assert_eq!(events_of_third("a peer is up"), 1 + events_of_third("a peer is down"));

    let before = failures(&first);
    resolver.process.kill();
    eventually("a failed look-up", || failures(&first) > before);
    await_peers(&[&first, &third], 2);
    assert_eq!(third.claim(&envelope, "eve").ok().int("position"), 3);
}

/// The certificate has the name and no address. Each daemon also has an IPv4 address, which is not used.
fn meet_over_ipv6_and_tls(setup: &Setup, resolver: &mut Resolver) {
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| setup.file(name, ""));
    let mut openssl = Command::new("openssl");
    openssl.args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(' '));
    openssl.args(["-subj", "/CN=daemon", "-addext", "basicConstraints=CA:FALSE", "-addext"]);
    openssl.arg(format!("subjectAltName=DNS:{NAME}")).arg("-out").arg(&cert);
    openssl.arg("-keyout").arg(&key);
    run(openssl).success();

    resolver.answer(&["fd00::2", "fd00::3", "127.0.0.2", "127.0.0.3"]);
    let serve = |ip: &str| {
        let mut command = setup.clone().with_free_addresses().command(&["serve"]);
        command.env("HONGBAO_BINARY", format!("[{ip}]:{PORT}")).env("HONGBAO_TLS_KEY_FILE", &key);
        command.env("HONGBAO_TLS_CERT_FILE", &cert).env("HONGBAO_TLS_CA_FILE", &cert);
        let log = setup.file(&fresh_key(), "");
        command.stderr(File::create(&log).unwrap());
        (Process::spawn(command).unwrap(), log)
    };
    for (_process, log) in &["fd00::2", "fd00::3"].map(serve) {
        let log = || fs::read_to_string(log).unwrap();
        eventually("a peer over TLS", || log().contains("a peer is up"));
        assert!(!log().contains("127.0.0.2"), "{}", log());
    }
}

#[test]
fn unsafe_and_unclear_settings_are_refused() {
    let with = |name: &str| Setup::fresh().env("HONGBAO_PEERS_DNS", name);
    with("localhost").run(&["check"]).failure("peers_dns: `localhost` is not a HOST:PORT");
    with("localhost:1").env("HONGBAO_PEERS", "127.0.0.1:1").run(&["check"]).failure("not both");
    with("peers.test:1").run(&["check"]).failure("set `tls.ca_file`");
}
