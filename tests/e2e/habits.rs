//! Requests and settings as people really write them give the same result as clean ones.

use hongbao::sandbox::free_port;

use crate::support::*;

const DEPOSITS: &str = "/v1/users/bob/deposits";

#[test]
fn untidy_http_is_understood() {
    let daemon = Daemon::start();
    let mut connection = RawConnection::open(&daemon.address);
    let mut deposits = 0;
    let mut assert_deposited = |reply: Reply| {
        deposits += 1;
        assert_eq!(reply.expect(201)["balance"], 5 * deposits);
    };
    let head = |headers: &[&str]| {
        request_head(
            "POST",
            DEPOSITS,
            &[&[format!("Idempotency-Key: {}", fresh_key()).as_str()], headers].concat(),
        )
    };
    let post = |header: &str, body: &str| {
        head(&[header, &format!("Content-Length: {}", body.len())]) + body
    };
    let body = r#"{"amount":5}"#;

    let requests = [
        post("Content-Type: application/json; charset=UTF-8", body),
        // What `curl -d` sends.
        post("Content-Type: application/x-www-form-urlencoded", body),
        post("Accept: */*", "\u{feff}{\r\n\t\"amount\": 5\r\n}\r\n"),
        post("Accept: */*", body).replace("Authorization: Bearer", "authorization:  bearer"),
        post("Accept: */*", body).replace("Idempotency-Key", "IDEMPOTENCY-KEY"),
        post("Accept: */*", body).replace("\r\n", "\n"),
        post("Accept: */*", body).replace(DEPOSITS, "http://localhost/v1/users/%62ob/deposits?"),
        head(&["Transfer-Encoding: chunked"]) + "5\r\n{\"amo\r\n7;x=y\r\nunt\":5}\r\n0\r\n\r\n",
    ];
    for request in requests {
        assert_deposited(connection.write(request).reply());
    }

    assert_eq!(
        connection.write(head(&["Expect: 100-continue", "Content-Length: 12"])).reply().status,
        100
    );
    assert_deposited(connection.write(body).reply());

    for byte in post("Accept: */*", body).bytes() {
        connection.write([byte]);
    }
    assert_deposited(connection.reply());

    connection.write(post("Accept: */*", body) + &post("Accept: */*", body));
    assert_deposited(connection.reply());
    assert_deposited(connection.reply());

    assert_deposited(
        connection.write(post("Accept: */*", body).replace("HTTP/1.1", "HTTP/1.0")).reply(),
    );
    connection.await_close();

    // As `printf … | nc` does.
    let mut half_closed = RawConnection::open(&daemon.address);
    half_closed
        .write(post("Accept: */*", body))
        .stream()
        .shutdown(std::net::Shutdown::Write)
        .unwrap();
    assert_deposited(half_closed.reply());
}

#[test]
fn a_request_is_the_same_however_its_json_is_laid_out() {
    let daemon = Daemon::start();
    let post = |body: &str| {
        daemon.request("POST", DEPOSITS, &[("Idempotency-Key", "k")], body.as_bytes()).expect(201)
    };
    assert_eq!(
        post(r#"{"amount":5,"reference":"红"}"#),
        post("{ \"reference\": \"\\u7ea2\",\n \"amount\": 5 }")
    );
    assert_eq!(daemon.balance("bob"), 5);
}

#[test]
fn a_password_with_url_characters_works_encoded_and_is_never_shown() {
    let setup = Setup::fresh();
    // Unencoded, it also reads as a host and a database.
    let (name, password) = (&setup.db.name, &format!("p@127.0.0.1:{}/w:rd#?%", setup.db.port));
    setup.db.execute(&format!("ALTER USER {name} IDENTIFIED BY '{password}'"));
    let with_password = |password: &str| {
        setup.clone().env(
            "HONGBAO_MYSQL_URL",
            format!("mysql://{name}:{password}@127.0.0.1:{}/{name}", setup.db.port),
        )
    };
    let complaint = with_password(password).run(&["migrate"]).failure("percent-encode");
    assert!(!complaint.contains("w:rd"), "{complaint}");
    assert_eq!(with_password(&encode(password)).start().deposit("bob", 5)["balance"], 5);
}

#[test]
fn an_address_may_be_a_name_or_ipv6() {
    // An IPv4 address in IPv6's form, which needs no IPv6 interface.
    let admin = format!("[::ffff:127.0.0.1]:{}", free_port().unwrap());
    let setup = Setup::fresh().env("HONGBAO_ADMIN", admin);
    let memcached = setup.memcached().address().replace("127.0.0.1", "localhost");
    let http = format!("localhost:{}", free_port().unwrap());
    let daemon = setup.env("HONGBAO_MEMCACHED", memcached).env("HONGBAO_HTTP", http).start();
    let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    assert_eq!(daemon.claim(&envelope, "bob").ok()["amount"], 5);
}

#[test]
fn a_file_from_windows_and_a_pasted_secret_are_understood() {
    let mut daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    let toml = format!("\u{feff}# 红包\r\napi_key = '{API_KEY}'\r\n\r\n");
    let setup = daemon.setup.clone().without_env("HONGBAO_API_KEY").config(&toml);
    daemon.setup = setup.env("HONGBAO_SECRET", format!("{SECRET}\r\n"));
    daemon.restart();
    assert_eq!(daemon.claim(&envelope, "bob").ok()["amount"], 5);
}

#[test]
fn a_request_that_cannot_be_understood_is_told_the_cause() {
    let daemon = Daemon::start();
    let bodies: [(&[u8], &str); 4] = [
        (b"{\"amount\": 5, \"reference\": \"\xba\xec\"}", "not UTF-8"),
        (b"\x1f\x8b\x08\x00", "not compressed"),
        (b"{\"amount\": 5,}", "not valid JSON: trailing comma"),
        (b"{'amount': 5}", "not valid JSON: key must be a string"),
    ];
    for (body, cause) in bodies {
        let problem =
            daemon.request("POST", DEPOSITS, &[("Idempotency-Key", "k")], body).expect(400);
        assert!(problem.text("detail").contains(cause), "{problem}");
    }

    let without_scheme = request_head("GET", "/v1/users/bob", &[]).replace("Bearer ", "");
    let problem = RawConnection::open(&daemon.address).write(without_scheme).reply().expect(401);
    assert!(problem.text("detail").contains("Authorization: Bearer"), "{problem}");
}

#[test]
fn a_setting_in_the_form_that_other_programs_take_is_told_the_cause() {
    let setup = Setup::fresh();
    let url = format!("{}?charset=utf8mb4", setup.db.url());
    setup.clone().env("HONGBAO_MYSQL_URL", url).run(&["migrate"]).failure("what follows `?`");
    let peers = setup.env("HONGBAO_PEERS", "http://127.0.0.1:8681");
    peers.run(&["migrate"]).failure("is not a HOST:PORT");
}

#[test]
fn an_account_may_use_the_servers_strongest_authentication() {
    let server = PrivateMysql::start(&[]);
    let setup = Setup::on(Database::on(&server));
    let method = match server.flavor() {
        hongbao::sandbox::Flavor::MariaDb => {
            server.execute("INSTALL SONAME 'auth_ed25519'").unwrap();
            "VIA ed25519 USING PASSWORD('open sesame')"
        }
        hongbao::sandbox::Flavor::MySql => "WITH caching_sha2_password BY 'open sesame'",
    };
    let (name, port) = (setup.db.name.clone(), setup.db.port);
    server.execute(&format!("ALTER USER {name} IDENTIFIED {method}")).unwrap();
    let url = format!("mysql://{name}:open%20sesame@127.0.0.1:{port}/{name}");
    setup.env("HONGBAO_MYSQL_URL", url).run(&["migrate"]).success();
}
