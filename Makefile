# Each target first installs what it needs and the machine lacks.

SHELL := bash
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)

SECONDS ?= 60
PROFILE ?= release
FAULTS ?= 200
CLAIMS ?= 5000000
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hongbao
MYSQLD = $(CACHE)/mysql-8.4/bin/mysqld
DAEMON = $(or $(CARGO_TARGET_DIR),target)/debug/hongbao
# Tests spend about half of their time waiting for servers.
export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(nproc))))

.PHONY: help deb test-install run test test-epoll test-servers test-container test-systemd test-clients clients daemon test-rules test-cluster test-upgrade cluster lint faults faults-network simulate bench bench-calls bench-lookups bench-python bench-java bench-replicas

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 22

run: ## start a private database and the daemon; ARGS go to `hongbao dev`
	@scripts/install run
	cargo run --locked --release -- dev $(ARGS)

test: ## run every test, on MariaDB or the server that HONGBAO_MYSQLD names
	@scripts/install test
	cargo test --locked --workspace --no-fail-fast $(ARGS)

test-epoll: ## the same on epoll: without locked memory, the daemon cannot use io_uring
	ulimit -l 0 && $(MAKE) test

test-servers: ## the same on MariaDB, MySQL 8.0, 8.4 and the newest, and OceanBase; or on SERVERS
	@scripts/install test
	scripts/test-servers $(SERVERS) -- $(ARGS)

test-clients: daemon ## lint, test and install the clients of every language; or of LANGUAGES
	@scripts/install run clients
	PATH=$(CACHE)/go/bin:$(CACHE)/node/bin:$$PATH HONGBAO_BIN=$(abspath $(DAEMON)) scripts/test-clients $(LANGUAGES)

test-container: daemon ## as root: build and run the image, and check the compose file and the manifests
	@scripts/install container
	scripts/test-container $(DAEMON)

test-systemd: daemon ## as root: install, use and purge the package under a real systemd
	@scripts/install systemd
	scripts/test-systemd $(DAEMON)

clients: ## write the clients' models and methods from the calls' declarations
	@scripts/install build
	cargo run --locked --quiet -p hongbao-protocol --features openapi --example openapi | python3 -B -m clients.generator -

# With the features of `make test`, so that the two share one build.
daemon:
	@scripts/install build
	cargo test --locked --workspace --no-run --test e2e

test-rules: ## run only the tests of the rules, which need no servers and answer in seconds
	@scripts/install build
	cargo test --locked -p hongbao-rules --lib --test engine $(ARGS)

cluster: ## start two daemons on a private MySQL Group Replication cluster
	@scripts/install run mysql-8.4
	HONGBAO_MYSQLD=$(MYSQLD) cargo run --locked --release -- dev --cluster $(ARGS)

test-cluster: ## kill the primary of such a cluster under load
	@scripts/install test mysql-8.4 proxy
	HONGBAO_MYSQLD=$(MYSQLD) cargo test --locked --workspace --test cluster -- --nocapture

test-upgrade: ## upgrade from the real release 0.1.0, which is built from git history once
	@scripts/install run previous
	HONGBAO_0_1_0=$(CACHE)/hongbao-0.1.0 cargo test --locked --workspace --test upgrade $(ARGS)

deb: ## build a Debian package in target/deb
	@scripts/install package
	cargo build --locked --release
	scripts/package $(or $(CARGO_TARGET_DIR),target)/release/hongbao target/deb

test-install: ## serve a claim from `cargo install` and from the package, built with PROFILE
	@scripts/install run package
	scripts/test-install $(PROFILE)

lint: ## check formatting, lints and types
	@scripts/install lint
	scripts/lint

faults: ## kill, freeze and cut real processes under load: FAULTS faults, CLAIMS claims
	@scripts/install run
	HONGBAO_FAULTS=$(FAULTS) HONGBAO_FAULT_CLAIMS=$(CLAIMS) cargo test --locked --release --test faults -- --nocapture

faults-network: ## the same on seven hosts in network namespaces, with partitions, loss and delay
	@scripts/install network
	HONGBAO_FAULT_NETWORK=1 HONGBAO_FAULTS=$(FAULTS) HONGBAO_FAULT_CLAIMS=$(CLAIMS) cargo test --locked --release --test faults \
		--config 'target."cfg(unix)".runner = "unshare --map-root-user --net"' -- --nocapture

simulate: ## run the seeded simulator for SECONDS
	@scripts/install build
	HONGBAO_SIMULATE_SECS=$(SECONDS) cargo test --locked --release -p hongbao-rules --test simulate -- --nocapture

bench: ## measure hongbao beside the alternatives; ARGS go to the benchmark
	@scripts/install bench
	cargo bench --locked --bench compare -- $(ARGS)

bench-calls: ## time every call through every interface, on small and large inputs
	@scripts/install bench
	cargo bench --locked --bench calls -- $(ARGS)

bench-lookups: ## time searches, summaries and exports on a ledger of 10 million entries
	@scripts/install run
	cargo bench --locked --bench lookups -- $(ARGS)

bench-python: ## measure the Python client beside redis-py
	@scripts/install bench
	cargo build --locked --release
	PYTHONPATH=clients/python $(CACHE)/venv/bin/python bench/python_client.py target/release/hongbao $(ARGS)

bench-java: ## measure the Java client beside Jedis and Lettuce
	@scripts/install bench clients
	cargo build --locked --release
	clients/java/bench/run target/release/hongbao $(ARGS)

bench-replicas: ## measure the load that a read replica takes off the primary
	@scripts/install run
	cargo build --locked --release
	python3 bench/replicas.py target/release/hongbao $(ARGS)
