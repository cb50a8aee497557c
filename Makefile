.PHONY: build demo dev test test-frameworks test-sanitizers lint format bench install clean

PREFIX ?= /usr/local
VENV := .venv/bin

build:
	@scripts/setup build
	@cmake --preset release --log-level=WARNING >/dev/null
	cmake --build build --target gpuwhy

demo: build
	build/gpuwhy status
	build/gpuwhy run -- python3 examples/train.py

dev:
	@scripts/setup build test
	@cmake --preset dev --log-level=WARNING >/dev/null
	cmake --build build

test: dev
	build/tests/unit_tests --gtest_brief=1
	$(VENV)/pytest -n 5 tests/cli

test-frameworks: dev
	@scripts/setup frameworks
	$(VENV)/pytest tests/frameworks

test-sanitizers:
	@scripts/setup build test
	scripts/sanitize

lint: dev
	@scripts/setup lint
	scripts/lint

format:
	@scripts/setup test lint
	scripts/lint --fix

bench: dev
	@scripts/setup bench
	$(VENV)/python -m bench $(ONLY)

install: build
	cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build
