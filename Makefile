PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint fuzz bench

demo: $(VENV)/.with-package
	$(BIN)/xdsl-opt -p bufferize examples/dense_layer.mlir

test: $(VENV)/.with-test
	$(BIN)/pytest -q -n auto
	$(BIN)/lit -sv tests/filecheck

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

fuzz: $(VENV)/.with-test
	$(BIN)/python tests/pytest/fuzz.py

bench: $(VENV)/.with-package
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.compile_time

$(VENV)/.with-package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.with-%: $(VENV)/.with-package
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
