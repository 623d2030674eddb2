//! A connection moves to the core that owns what it asks for, and loses nothing on the way.

use std::io::Read;

use bytes::BytesMut;
use hongbao::{
    client::wire,
    domain::{Claim, Id},
};
use hongbao_protocol::frame::{self, kind};

use crate::support::*;

const CLAIMS: usize = 40;

fn cores() -> usize {
    rustix::thread::sched_getaffinity(None).unwrap().count() as usize
}

fn envelope_on(daemon: &Daemon, core: usize, shares: usize) -> Value {
    loop {
        let envelope = daemon.fund_and_send(json!({"total": shares, "count": shares}));
        if envelope.text("id").parse::<Id>().unwrap().log(0).owner(cores()) == core % cores() {
            return envelope;
        }
    }
}

/// Claims from an envelope on each of two cores in turn, each time waiting for the answer. Every write ends with
/// the start of the next request, so the connection moves in the middle of one.
fn claim_in_turn(
    daemon: &Daemon,
    connection: &mut RawConnection,
    request: impl Fn(&Value, String) -> Vec<u8>,
    mut read_position: impl FnMut(&mut RawConnection) -> usize,
) {
    let envelopes = [0, 1, 0, 1].map(|core| envelope_on(daemon, core, CLAIMS));
    let requests: Vec<_> =
        (0..4 * CLAIMS).map(|n| request(&envelopes[n / CLAIMS], format!("u{n}"))).collect();
    let (stream, mut sent, mut end) = (requests.concat(), 0, 0);
    for (n, request) in requests.iter().enumerate() {
        end += request.len();
        let ahead = stream.len().min(end + n % 30);
        connection.write(&stream[sent..ahead]);
        sent = ahead;
        assert_eq!(read_position(connection), n % CLAIMS + 1);
    }
    let has_moved = daemon.metric("hongbao_connections_moved_total") > 0.0;
    assert_eq!(has_moved, cores() > 1);
}

fn open_binary(daemon: &Daemon) -> RawConnection {
    let (mut hello, mut welcome) = Default::default();
    frame::put_hello(&mut hello, 0, API_KEY);
    frame::put_welcome(&mut welcome, 0);
    let mut connection = RawConnection::open(daemon.binary_address());
    connection.write(hello).stream().read_exact(&mut welcome).unwrap();
    connection
}

fn claim_frame(envelope: &Value, user: String) -> Vec<u8> {
    let claim = Claim::by(user.parse().unwrap(), envelope.text("token").parse().unwrap());
    let mut out = BytesMut::new();
    frame::put_claim(&mut out, 1, kind::CLAIM, envelope.text("id").parse().unwrap(), &claim);
    out.to_vec()
}

fn read_position(connection: &mut RawConnection) -> usize {
    let mut buffer = [0; 256];
    let read = connection.stream().read(&mut buffer).unwrap();
    match wire::take_reply(&mut buffer[..read].into()).unwrap() {
        Some((1, hongbao::domain::Reply::Share { share, .. })) => share.id.position as usize,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_binary_connection_moves_in_the_middle_of_a_frame() {
    let daemon = Daemon::start();
    claim_in_turn(&daemon, &mut open_binary(&daemon), claim_frame, read_position);
}

#[test]
fn a_connection_that_waits_to_move_back_still_reads_beside_a_stalled_commit() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    // On one of two cores, the connection is away from the core that accepted it.
    let mut connection = open_binary(&daemon);
    for core in [0, 1] {
        let envelope = envelope_on(&daemon, core, 2 * CLAIMS);
        for n in 0..CLAIMS {
            read_position(connection.write(claim_frame(&envelope, format!("u{n}"))));
        }
        let trap = proxy.at_commit("stalled", CommitFault::Hold);
        let stalled = (0..8).map(|n| claim_frame(&envelope, format!("stalled{n}")));
        connection.write(stalled.collect::<Vec<_>>().concat());
        trap.await_sprung();
        assert_eq!(read_position(connection.write(claim_frame(&envelope, "u0".into()))), 1);

        drop(trap);
        let (mut replies, mut buffer) = (0, BytesMut::new());
        while replies < 8 {
            let mut byte = [0];
            connection.stream().read_exact(&mut byte).unwrap();
            buffer.extend(byte);
            replies += wire::take_reply(&mut buffer).unwrap().iter().count();
        }
    }
}

#[test]
fn an_http_connection_moves_in_the_middle_of_a_head() {
    let daemon = Daemon::start();
    let request = |envelope: &Value, user: String| {
        let body = json!({"token": envelope["token"], "user": user}).to_string();
        let path = format!("/v1/envelopes/{}/claims", envelope.text("id"));
        let head = request_head("POST", &path, &[&format!("Content-Length: {}", body.len())]);
        (head + &body).into_bytes()
    };
    claim_in_turn(&daemon, &mut RawConnection::open(&daemon.address), request, |connection| {
        connection.reply().expect(201).int("position") as usize
    });
}
