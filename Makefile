PYTHON ?= python3
BIN := .venv/bin
# The matrices here are small, so extra BLAS threads only fight over the cores.
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test lint export bench docs

demo: .venv/.package  ## the 99% value at risk of a put option
	$(BIN)/python examples/value_at_risk.py

test: .venv/.dev  ## every test, those inside the notebooks too
	$(BIN)/pytest -q -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: .venv/.dev  ## after editing a notebook: format it, strip its outputs, rebuild the package
	$(BIN)/ruff format -q .
	$(BIN)/nbdev_clean
	$(BIN)/nbdev_export

bench: .venv/.dev  ## all benchmarks, or some: make bench ONLY="coverage speed"
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/.package
