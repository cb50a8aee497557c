.PHONY: build demo dev test test-frameworks test-install test-sanitizers fuzz lint format bench install clean

PREFIX ?= /usr/local
VENV := .venv/bin

build:
	@scripts/setup build
	@cmake --preset release --log-level=WARNING >/dev/null
	cmake --build build --target gpuwhy gpuwhy_shared

demo:
	@scripts/setup build python
	@cmake --preset python --log-level=WARNING >/dev/null
	cmake --build build --target gpuwhy _core
	-build/gpuwhy status
	PYTHONPATH=build/python build/gpuwhy run -- $(VENV)/python examples/train.py

dev:
	@scripts/setup build python test
	@cmake --preset dev --log-level=WARNING >/dev/null
	cmake --build build

test: dev
	build/tests/unit_tests --gtest_brief=1
	$(VENV)/pytest -n 5 tests/cli

test-frameworks: dev
	@scripts/setup frameworks
	$(VENV)/pytest tests/frameworks

test-install: dev
	$(VENV)/pytest tests/install

test-sanitizers:
	@scripts/setup build python test
	scripts/sanitize

fuzz:
	@scripts/setup build python test fuzz
	scripts/fuzz

lint: dev
	@scripts/setup lint
	scripts/lint

format:
	@scripts/setup python lint
	scripts/lint --fix

bench: dev
	@scripts/setup frameworks bench
	$(VENV)/python -m bench $(ONLY)

install: build
	cmake --install build --prefix $(PREFIX)

clean:
	rm -rf build
