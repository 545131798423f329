PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench
.NOTPARALLEL:

demo: $(VENV)/installed
	$(BIN)/oksa demo

# Set OKSA_SHARED to the folder of real data to include the tests that need it.
test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(addprefix bench-,peers search maps line studio inputs grading push records)

# One benchmark, as in `make bench-search ARGS=--json`. Those in tools/benchmarks need the folder of real data.
bench-%: export OKSA_SHARED ?= ../shared
bench-%: $(VENV)/installed-dev
	$(if $(wildcard tools/benchmarks/commands/$*.py),$(BIN)/python -m benchmarks,$(BIN)/oksa bench) $* $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev,camera,cluster,learn]'
	touch $@
