//! Requests and settings as people really write them give the same result as clean ones.

use hongbao_devdb::free_port;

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
        hongbao_devdb::Flavor::MariaDb => {
            server.execute("INSTALL SONAME 'auth_ed25519'").unwrap();
            "VIA ed25519 USING PASSWORD('open sesame')"
        }
        hongbao_devdb::Flavor::MySql => "WITH caching_sha2_password BY 'open sesame'",
        hongbao_devdb::Flavor::OceanBase => "BY 'open sesame'",
    };
    let (name, port) = (setup.db.name.clone(), setup.db.port);
    server.execute(&format!("ALTER USER {name} IDENTIFIED {method}")).unwrap();
    let url = format!("mysql://{name}:open%20sesame@127.0.0.1:{port}/{name}");
    setup.env("HONGBAO_MYSQL_URL", &url).run(&["migrate"]).success();

    // Enough logins that some of the server's random challenges end in a zero byte.
    let database = hongbao_mysql::Database::new(&url, &Default::default()).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        for _ in 0..1_500 {
            database.connect().await.unwrap().disconnect().await.unwrap();
        }
    });
}

#[test]
fn a_body_in_another_charset_is_refused_unless_it_reads_the_same() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 50, "count": 10}));
    let claims = format!("/v1/envelopes/{}/claims", envelope.text("id"));
    let claim = |charset: &str, user: &[u8]| {
        let start = format!(r#"{{"token": {}, "user": ""#, envelope["token"]);
        let content_type = format!("application/json;{charset}");
        let body = [start.as_bytes(), user, b"\"}"].concat();
        daemon.request("POST", &claims, &[("Content-Type", &content_type)], &body)
    };
    // 小毛 in GBK, which is also the UTF-8 of two other letters.
    let in_gbk = b"\xd0\xa1\xc3\xab";
    for (charset, named, user) in [
        ("charset=GBK", "GBK", &in_gbk[..]),
        (" CHARSET=\"gb2312\"", "gb2312", in_gbk),
        ("v=1; charset=ISO-8859-1", "ISO-8859-1", "é".as_bytes()),
        ("charset=utf-7", "utf-7", b"+XA9r2w-"),
        ("charset=UTF-16", "UTF-16", b"li"),
    ] {
        let problem = claim(charset, user).refused(415, "unsupported_charset");
        assert!(problem.text("detail").contains(named), "{problem}");
    }
    assert_eq!(claim("charset=GBK", br"\u5c0f\u6bdb").expect(201)["user"], "小毛");
    assert_eq!(claim("charset=utf8", "小毛".as_bytes()).expect(200)["position"], 1);

    let gbk = [("Content-Type", "application/json; charset=GBK")];
    daemon
        .admin
        .request("POST", "/v1/admin/caps", &gbk, in_gbk)
        .refused(415, "unsupported_charset");
    let sale = daemon.open_sale(json!({"stock": 1}));
    daemon.get(&sale_path(&sale, "/orders?user=%BA%EC")).invalid("UTF-8");
}

#[test]
fn no_fields_may_be_written_as_any_language_writes_them() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 9}));
    for (number, body) in ["[]", " [ ]\n", "null", "\u{feff}", "{}"].into_iter().enumerate() {
        let order = daemon.order(&sale, &format!("u{number}")).expect(201);
        let post = |path: &str| daemon.request("POST", path, &[], body.as_bytes()).expect(200);
        assert_eq!(post(&order_path(&order, "/extend"))["state"], "held");
        assert_eq!(post(&order_path(&order, "/confirm"))["state"], "confirmed");
        assert_eq!(post("/v1/admin/users/eve/unblock")["user"], "eve");
    }
    daemon.create(DEPOSITS, json!([])).invalid("amount");
    daemon.post(&sale_path(&sale, "/cancel"), json!([1])).invalid("JSON object");
}

#[test]
fn any_part_of_a_path_may_be_percent_encoded() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 1}));
    let order = daemon.order(&sale, "bob").expect(201);
    let path = sale_path(&sale, &format!("/orders/{}", encode(order.text("id"))));
    assert_eq!((daemon.get(&path).expect(200), path.contains("%2D")), (order, true));
}

#[test]
fn a_cursor_keeps_its_filter() {
    let daemon = Daemon::start();
    let sale = daemon.open_sale(json!({"stock": 9, "per_user_limit": 9}));
    for user in ["ann", "bob", "ann", "ann", "bob", "ann"] {
        let order = daemon.order(&sale, user).expect(201);
        daemon.deposit("cat", 5);
        daemon.create("/v1/users/cat/withdrawals", json!({"amount": 1})).expect(201);
        if user == "ann" {
            daemon.amend(&order, "confirm").expect(200);
        }
    }
    let (orders, entries) = (&*sale_path(&sale, "/orders"), "/v1/users/cat/entries");
    for (path, filter, other) in [
        (orders, "state=confirmed", "state=held"),
        (orders, "user=ann", "user=bob"),
        (orders, "user=ann&state=confirmed", "state=held"),
        (orders, "", "user=ann"),
        (entries, "kind=deposit", "kind=withdrawal"),
        (entries, "", "kind=deposit"),
    ] {
        let whole = daemon.get(&format!("{path}?{filter}")).expect(200);
        let first = daemon.get(&format!("{path}?{filter}&limit=1")).expect(200);
        let rest = format!("{path}?cursor={}", first.text("next"));
        for target in [rest.clone(), format!("{rest}&{filter}")] {
            assert_eq!(daemon.get(&target).expect(200).array("items"), &whole.array("items")[1..]);
        }
        daemon.get(&format!("{rest}&{other}")).invalid("another filter");
    }
}

#[test]
fn the_first_and_last_times_of_any_language_are_times() {
    let daemon = Daemon::start();
    daemon.fund_and_send(json!({"total": 5, "count": 1}));
    for (from, to, shown_to) in [
        ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59.000Z"),
        (
            "0000-01-01T00:00:00+08:00",
            "9999-12-31T23:59:59.9999999+08:00",
            "9999-12-31T15:59:59.999Z",
        ),
        ("1970-01-01T00:00:00Z", "9999-12-31T23:59:59-08:00", "9999-12-31T23:59:59.999Z"),
    ] {
        let statement = daemon.get(&format!("/v1/statement?from={from}&to={to}")).expect(200);
        assert_eq!((statement.text("to"), statement.int("funded")), (shown_to, 5));
    }
    let never = json!({"stock": 1, "starts_at": "9999-12-31T23:59:59Z"});
    daemon.create("/v1/sales", never).invalid("over 90 days ahead");
}

#[test]
fn methods_are_as_http_has_them() {
    let daemon = Daemon::start();
    for port in [&*daemon, &daemon.admin] {
        let send = |method, path| {
            let head = request_head(method, path, &["Connection: close"]);
            String::from_utf8(RawConnection::open(&port.address).write(head).await_close()).unwrap()
        };
        let length = format!("content-length: {}\r\n", port.get("/v1/users/bob").text.len());
        let head = send("HEAD", "/v1/users/bob");
        assert!(head.starts_with("HTTP/1.1 200") && head.contains(&length), "{head}");
        assert!(head.ends_with("\r\n\r\n"), "{head}");
        for (method, path, allowed) in [
            ("DELETE", "/v1/users/bob", "GET, HEAD"),
            ("GET", "/v1/admin/caps", "POST"),
            ("PUT", "/v1/admin/webhook", "GET, HEAD, POST"),
        ] {
            let answer = send(method, path);
            assert!(answer.starts_with("HTTP/1.1 405"), "{answer}");
            assert!(answer.contains(&format!("allow: {allowed}\r\n")), "{answer}");
        }
        assert!(send("DELETE", "/v1/nothing").starts_with("HTTP/1.1 404"));
    }
}

#[test]
fn quotes_are_part_of_an_idempotency_key() {
    let daemon = Daemon::start();
    let balances = ["\"k\"", "\"k\"", "k"].map(|key| {
        daemon.post_keyed(DEPOSITS, key, json!({"amount": 5})).expect(201).int("balance")
    });
    assert_eq!(balances, [5, 5, 10]);
}
