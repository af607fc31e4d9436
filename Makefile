PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint reference install-check clean

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/shapematch demo

test: setup
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: setup
	$(BIN)/python docs/make_reference.py

install-check:
	$(PYTHON) .ci/install_check.py

clean:
	find shapematch -name __pycache__ -prune -exec rm -r {} +
