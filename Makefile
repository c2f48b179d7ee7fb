PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORKLOAD ?= $(or $(TMPDIR),/tmp)/trigmine-workload
AGENTS ?= claude gemini opencode codex copilot

.PHONY: help venv demo test test-agents lint wheel-check check bench

help:
	@echo "make demo   install into $(VENV) and walk through a review on the samples"
	@echo "make venv   install trigmine and the development tools into $(VENV)"
	@echo "make test   run the tests"
	@echo "make lint   check style, formatting, types and import contracts"
	@echo "make check  tests, lint, and the demo from a freshly installed wheel"
	@echo "make bench  measure ranking and speed (needs ../shared; see docs/benchmarks.md)"
	@echo "make test-agents  test with the real agent CLIs (needs Node; see docs/agent-tests.md)"

venv: $(VENV)/.dev-installed

demo: $(VENV)/.installed
	@$(BIN)/trigmine demo
	@echo
	@echo "To have the trigmine command in this shell, first run: . $(BIN)/activate"

test: venv
	$(BIN)/pytest -q -n 2

test-agents: venv
	scripts/install_agents.sh $(AGENTS)
	VENV="$(VENV)" scripts/in_agent_sandbox.sh pytest -q tests/agents $(addprefix --agent=,$(AGENTS))

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

wheel-check: venv
	scripts/check_wheel.sh $(BIN)/python

check: test lint wheel-check

bench: venv
	$(BIN)/python -m tests.benchmarks.review
	$(BIN)/python -m tests.benchmarks.positives
	$(BIN)/python -m tests.benchmarks.speed --workload "$(WORKLOAD)"

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	  echo "trigmine needs Python 3.11 or newer, and '$(PYTHON)' is $$($(PYTHON) -V 2>&1)." >&2; \
	  echo "Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 2; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev-installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
