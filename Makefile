# `make demo` and `make test` set up all that they need.
SYSTEM_PYTHON ?= python3
PYTHON := .venv/bin/python
ENV := .venv/.dev

.PHONY: demo test lint system-packages clean

demo: .venv/.train
	$(PYTHON) -m edge demo

test: $(ENV) system-packages
	$(PYTHON) -m pytest

lint: $(ENV)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	.venv/bin/lint-imports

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

$(ENV): pyproject.toml | $(PYTHON)
	$(PYTHON) -m pip install --quiet --editable '.[train,dev]'
	@touch .venv/.train $@

clean:
	rm -rf .venv build dist demo-output

-include tests/rigs/*.mk
