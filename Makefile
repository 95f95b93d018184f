# `make demo` and `make test` each set up what they need, in .venv.

PYTHON ?= python3
# Most tests wait for sockets and audio, so more processes than cores finish sooner.
TEST_PROCESSES ?= 4

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check

# Only the modules that get imported are compiled, and the many short processes of the tests need them kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test prepare kernels lint format

demo: .venv/installed
	$(BIN)/airtally demo

test:
	@$(MAKE) --no-print-directory prepare
	$(BIN)/pytest -n $(TEST_PROCESSES) --dist worksteal --durations 10

# All of `make test` that needs no outside program.
prepare: .venv/installed-for-tests
	@$(MAKE) --no-print-directory --jobs 2 --output-sync lint kernels

# Compiled once here, the kernels are only loaded by each test process.
kernels: .venv/installed-for-tests
	$(BIN)/python -m tests.support.kernels

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/installed-for-tests
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[test]'
	@touch .venv/installed $@
