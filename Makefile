PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/.installed
	$(BIN)/auditnb demo -o demo

# One worker per core, each with single-threaded BLAS. `worksteal` gives a worker consecutive
# tests, so that most module fixtures are built once. Hundreds of subprocesses import the package,
# so its bytecode is compiled first.
test: $(VENV)/.installed-$(EXTRAS)
	$(BIN)/python -m compileall -q auditnb
	OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --dist worksteal

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/python -m scripts.generate_docs

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
