PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint fuzz bench suites minilm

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

suites: $(VENV)/.with-package
	$(BIN)/python tests/xdsl_suites/run.py

bench: $(VENV)/.with-package
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.compile_time

minilm: $(VENV)/.with-package build/torch/.installed
	mkdir -p build/minilm
	cd build/minilm && PATH=$${MLIR_BIN:-/usr/lib/llvm-22/bin}:$$PATH \
		EXPORT_PYTHON=../torch/bin/python ../../examples/pytorch/run_minilm.sh

build/torch/.installed:
	$(PYTHON) -m venv build/torch
	build/torch/bin/pip install --quiet torch==2.13.0 torch-mlir==20261001 'transformers~=5.27' numpy
	touch $@

$(VENV)/.with-package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.with-%: $(VENV)/.with-package
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
