# Each target makes its own environment in .venv, and remakes it when pyproject.toml changes.
# .python-version is the newest Python for which ONNX Runtime is built.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/has-base
	$(BIN)/roadlens serve --open

test: .venv/has-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-test
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
