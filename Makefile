PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint benchmark install ros system-packages

demo: install system-packages
	$(BIN)/imitate quickstart

test: lint ros
	@tools/system-packages.sh chromium iproute2
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/dev-installed .venv-peers/installed ros
	@tools/system-packages.sh chromium ffmpeg
	$(BIN)/python -m tools.benchmarks $(PARTS)

install: .venv/installed

# ROS 2 has wheels for few platforms. Elsewhere, the tests that need it skip.
ros: .venv/installed
	-@$(MAKE) --silent .venv-ros/installed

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

# The same Python as .venv, whose packages it borrows.
.venv-ros/installed: tools/ros/requirements.txt | .venv/installed
	$(BIN)/python -m venv --clear .venv-ros
	.venv-ros/bin/pip install --quiet --disable-pip-version-check --no-deps -r $<
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$(echo .venv-ros/lib/*/site-packages)/with_imitate.pth"
	@touch $@
