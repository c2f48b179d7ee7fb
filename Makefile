PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORKLOAD ?= $(or $(TMPDIR),/tmp)/trigmine-workload
SPARK_VENV ?= .spark-venv
LOWEST_VENV ?= .lowest-venv
TESTS ?=
AGENTS ?= claude gemini opencode codex copilot

.PHONY: help venv demo test test-agents test-lowest test-spark lint wheel-check check bench docs record

help:
	@echo "make demo   install into $(VENV) and walk through the loop on the samples"
	@echo "make venv   install trigmine and the development tools into $(VENV)"
	@echo "make test   run the tests"
	@echo "make lint   check style, formatting, types and import contracts"
	@echo "make check  tests, lint, and the demo from a freshly installed wheel"
	@echo "make docs   write docs/reference/commands.md from the commands' help"
	@echo "make record write tests/recorded from what the commands print now"
	@echo "make bench  measure masking and speed, then ranking, accuracy and trials (which need ../shared)"
	@echo "make test-agents  test with the real agent CLIs (needs Node; see CONTRIBUTING.md)"
	@echo "make test-lowest  test with the oldest dependencies that pyproject.toml allows"
	@echo "make test-spark   test the warehouse recipe with PySpark (needs Java)"

venv: $(VENV)/.dev-installed

demo: $(VENV)/.installed
	@$(BIN)/trigmine demo
	@echo
	@echo "To have the trigmine command in this shell, first run: . $(BIN)/activate"

test: venv
	$(BIN)/pytest -q -n 2

test-agents: venv
	scripts/install_agents.sh $(AGENTS)
	VENV="$(VENV)" scripts/in_agent_sandbox.sh pytest -q $(or $(TESTS),tests/agents) $(addprefix --agent=,$(AGENTS))

test-lowest: $(LOWEST_VENV)/.installed
	$(LOWEST_VENV)/bin/pytest -q $(TESTS)

test-spark: venv $(SPARK_VENV)/bin/spark-submit
	TRIGMINE_SPARK_VENV="$(abspath $(SPARK_VENV))" $(BIN)/pytest -q tests/spark

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

wheel-check: venv
	scripts/check_wheel.sh $(BIN)/python

check: test lint wheel-check

docs: venv
	$(BIN)/python scripts/make_command_reference.py

record: venv
	TRIGMINE_RECORD=1 $(BIN)/pytest -q tests/test_recorded_outputs.py

bench: venv
	$(BIN)/python -m tests.benchmarks.masking
	$(BIN)/python -m tests.benchmarks.speed --workload "$(WORKLOAD)"
	$(BIN)/python -m tests.benchmarks.ranking "$(WORKLOAD)-labelled"
	$(BIN)/python -m tests.benchmarks.accuracy
	$(BIN)/python -m tests.benchmarks.weeks

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "trigmine needs Python 3.11 or newer, and '$(PYTHON)' is $$($(PYTHON) -V 2>&1)." >&2; \
	  echo "Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(SPARK_VENV)/bin/spark-submit:
	$(PYTHON) -m venv $(SPARK_VENV)
	$(SPARK_VENV)/bin/pip install --quiet --disable-pip-version-check 'pyspark==4.3.*'

# Only trigmine's own dependencies are held down; the development tools have no lower bounds.
$(LOWEST_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST_VENV)
	$(LOWEST_VENV)/bin/pip install --quiet --disable-pip-version-check uv
	cd $(LOWEST_VENV) && bin/uv pip compile --quiet --python bin/python --resolution lowest-direct \
	  "$(CURDIR)/pyproject.toml" --output-file lowest.txt
	cd $(LOWEST_VENV) && bin/uv pip install --quiet --python bin/python --constraint lowest.txt \
	  --editable "$(CURDIR)[dev]"
	@touch $@

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
