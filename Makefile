PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-lowest lint bench node-client
.NOTPARALLEL:

demo: $(VENV)/installed
	$(BIN)/oksa demo

# Set OKSA_SHARED to the folder of real data to include the tests that need it.
test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The demo and a sample of the tests, with the lowest version that pyproject.toml allows of each library but PyTorch.
LOWEST := build/lowest
LOWEST_TESTS := tests/stored tests/fastpath/test_images.py tests/line/test_sorting.py \
	$(addprefix tests/daemon/,cameras/test_genicam_frames.py processes/recorder records) \
	$(addprefix tests/tools/,cli datasets decision/test_commands.py evaluation projections remote/test_commands.py \
	reports studio/test_routes.py studio/test_server.py test_parallel.py)

test-lowest: export NUMBA_CACHE_DIR := $(abspath $(LOWEST))/kernels
test-lowest: $(VENV)/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[camera,cluster,opcua]'
	$(BIN)/uv pip install --quiet --python $(LOWEST) httpx hypothesis minisom playwright pytest pytest-timeout
	$(LOWEST)/bin/oksa demo --output $(LOWEST)/demo
	$(LOWEST)/bin/pytest $(LOWEST_TESTS) $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(addprefix bench-,peers search maps line studio showing review inputs grading push records)

# One benchmark, as in `make bench-search ARGS=--json`. Those in tools/benchmarks need the folder of real data.
bench-%: export OKSA_SHARED ?= ../shared
bench-%: $(VENV)/installed-bench
	$(if $(wildcard tools/benchmarks/commands/$*.py),$(BIN)/python -m benchmarks,$(BIN)/oksa bench) $* $(ARGS)

bench-plant: node-client

# The independent OPC UA client of the tests. It needs Node.js.
node-client:
	npm install --silent --no-package-lock --ignore-scripts --prefix tools/benchmarks/node_client

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev,camera,cluster,learn,opcua,teacher]'
	touch $@

$(VENV)/installed-bench: $(VENV)/installed-dev
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@
