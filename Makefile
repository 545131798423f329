PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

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

bench: $(VENV)/installed-dev
	for name in peers search maps line studio; do $(BIN)/oksa bench $$name --shared $(or $(OKSA_SHARED),../shared) || exit; done
	for name in inputs grading push records; do $(BIN)/oksa bench $$name || exit; done

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev,camera,cluster,learn]'
	touch $@
