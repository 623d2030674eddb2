# Each target first installs what it needs and the machine lacks.

SHELL := bash
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)

SECONDS ?= 60
FAULTS ?= 200
CLAIMS ?= 5000000

.PHONY: help run test lint faults simulate bench

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 16

run: ## start a private database and the daemon; ARGS go to `hongbao dev`
	@scripts/install run
	cargo run --locked --release -- dev $(ARGS)

test: ## run every test, on MariaDB or the server that HONGBAO_MYSQLD names
	@scripts/install test
	cargo test --locked --no-fail-fast $(ARGS)

lint: ## check formatting, lints and types
	@scripts/install lint
	scripts/lint

faults: ## kill, freeze and cut real processes under load: FAULTS faults, CLAIMS claims
	@scripts/install run
	HONGBAO_FAULTS=$(FAULTS) HONGBAO_FAULT_CLAIMS=$(CLAIMS) cargo test --locked --release --test faults -- --nocapture

simulate: ## run the seeded simulator for SECONDS
	@scripts/install build
	HONGBAO_SIMULATE_SECS=$(SECONDS) cargo test --locked --release --test simulate -- --nocapture

bench: ## measure hongbao beside the alternatives; ARGS go to the benchmark
	@scripts/install bench
	cargo bench --locked --bench compare -- $(ARGS)
