PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint benchmark install system-packages

demo: install system-packages
	$(BIN)/imitate quickstart

test: lint
	@tools/system-packages.sh chromium
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/dev-installed .venv-peers/installed
	@tools/system-packages.sh chromium ffmpeg
	$(BIN)/python -m tools.benchmarks $(PARTS)

install: .venv/installed

system-packages:
	@tools/system-packages.sh

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch
	$(INSTALL) -e .
	@touch $@

.venv/dev-installed: .venv/installed
	$(INSTALL) -e '.[dev]'
	@touch $@

.venv-peers/installed: tools/peers/requirements.txt tools/peers/no-deps.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	.venv-peers/bin/pip install --quiet --no-deps -r tools/peers/no-deps.txt
	@touch $@
