# `make demo` and `make test` set up all that they need.
SYSTEM_PYTHON ?= python3
PYTHON := .venv/bin/python
ENV := .venv/.dev

.PHONY: demo test test-line test-console test-maps test-training lint manual system-packages clean

demo: .venv/.train
	$(PYTHON) -m edge demo

test: $(ENV) system-packages
	@$(MAKE) --no-print-directory --jobs=4 --output-sync test-line test-console test-maps test-training

# Four parts that share no slow fixture. The first two mostly wait for the belt, so two cores will do.
TRAINING_TESTS := tests/training tests/test_install.py
CONSOLE_TESTS := tests/edge/console tests/deploy

test-line: $(ENV)
	$(PYTHON) -m pytest $(TRAINING_TESTS:%=--ignore=%) $(CONSOLE_TESTS:%=--ignore=%) -m "not maps"

test-console: $(ENV)
	$(PYTHON) -m pytest $(CONSOLE_TESTS) -m "not maps"

test-maps: $(ENV)
	$(PYTHON) -m pytest $(TRAINING_TESTS:%=--ignore=%) -m maps

test-training: $(ENV)
	$(PYTHON) -m pytest $(TRAINING_TESTS)

lint: $(ENV)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.venv/bin/lint-imports

manual: .venv/.train
	$(PYTHON) -m docs.write_alarms

system-packages:
	@tests/install-packages $$(sed 's/#.*//' tests/system-packages.txt)

$(PYTHON):
	@$(SYSTEM_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
	  || { echo "tilegate needs Python 3.11 or newer: run make SYSTEM_PYTHON=/path/to/python3.11"; exit 1; }
	@$(SYSTEM_PYTHON) -c 'import ensurepip' 2>/dev/null || tests/install-packages python3-venv
	$(SYSTEM_PYTHON) -m venv .venv

.venv/.train: pyproject.toml | $(PYTHON)
	$(PYTHON) -m pip install --quiet --editable '.[train]'
	@touch $@

# PyGObject comes as source only.
$(ENV): pyproject.toml | $(PYTHON)
	@tests/install-packages gcc pkg-config python3-dev libcairo2-dev libgirepository1.0-dev
	$(PYTHON) -m pip install --quiet --editable '.[train,dev]'
	@touch .venv/.train $@

clean:
	rm -rf .venv build dist demo-output

-include tests/rigs/*.mk
