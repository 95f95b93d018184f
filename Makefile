# `make demo` and `make test` each set up what they need, in .venv.

PYTHON ?= python3
# Most tests wait for sockets and audio, so more processes than cores finish sooner.
TEST_PROCESSES ?= 4
# For `make test-versions`. uv fetches an interpreter that is missing.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
TESTS ?= tests

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check

# Only the modules that get imported are compiled, and the many short processes of the tests need them kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-versions test-oldest test-newest prepare kernels lint format

demo: .venv/installed
	$(BIN)/airtally demo

test:
	@$(MAKE) --no-print-directory prepare
	$(BIN)/pytest -n $(TEST_PROCESSES) --dist worksteal --durations 10

# The tests at both ends of what pyproject.toml allows, each in an environment of its own.
test-versions: test-oldest test-newest

test-oldest: INTERPRETER = $(OLDEST_PYTHON)
test-oldest: RESOLUTION = lowest-direct
test-newest: INTERPRETER = $(NEWEST_PYTHON)
test-newest: RESOLUTION = highest
# The second installation adds the tools of the tests, and leaves the libraries as the first chose them.
test-oldest test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(INTERPRETER) .venv/$@
	$(BIN)/uv pip install --quiet --python .venv/$@ --resolution $(RESOLUTION) --editable '.[cluster,plots]'
	$(BIN)/uv pip freeze --quiet --python .venv/$@ --exclude-editable >.venv/$@/libraries.txt
	$(BIN)/uv pip install --quiet --python .venv/$@ --constraints .venv/$@/libraries.txt --editable '.[test]'
	.venv/$@/bin/python -m tests.support.kernels
	.venv/$@/bin/pytest -n $(TEST_PROCESSES) --dist worksteal $(TESTS)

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

$(BIN)/uv: | $(BIN)/pip
	$(INSTALL) uv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[test]'
	@touch .venv/installed $@
