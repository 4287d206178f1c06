PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLER ?= pip install --no-compile

# Libraries are compiled when first imported, not at install. Without the cache, every process would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test pytest lint docs reference bench test-lowest test-newest

demo: install
	$(BIN)/fusionbench demo

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt fusionbench/harness/discovery.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m $(INSTALLER) --quiet --constraint constraints.txt --editable '.[hf,api,dev]'
	$(BIN)/python -c 'from fusionbench.text import load_lemmatizer; load_lemmatizer()'
	touch $@

PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder

test: install
	$(MAKE) --jobs 3 --no-print-directory lint docs pytest

pytest: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

docs: install
	$(BIN)/mkdocs build --strict --quiet --site-dir dist/manual

# The pages of the reference that are made from the help and the docstrings.
reference: install
	$(BIN)/python docs/reference/generate.py
	$(BIN)/python -m fusionbench.pages.glossary > docs/reference/glossary.md

# The tests with the oldest or the newest releases that pyproject.toml allows, each in a fresh environment. Needs uv.
# Every floor is pinned: uv's own `--resolution lowest-direct` raises one without a word when two conflict.
# With click 8.5, a typer older than 0.26 drops the help of arguments.
TESTS ?= tests
UV_FLAGS ?= --torch-backend cpu
test-lowest: PINS = (grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sort -u | tr '>' =; echo 'click<8.5')
test-newest: PINS = true
test-lowest test-newest: BIN = $(VENV)/$@/bin
test-lowest test-newest:
	uv venv --clear --seed --python $(PYTHON) $(VENV)/$@
	$(PINS) > $(VENV)/$@/pins.txt
	uv pip install --python $(BIN)/python $(UV_FLAGS) --constraint $(VENV)/$@/pins.txt --editable '.[hf,api,dev]'
	$(BIN)/python -c 'from fusionbench.text import load_lemmatizer; load_lemmatizer()'
	$(PYTEST) $(TESTS)

# One of the files in benchmarks/, or several: `make bench BENCH=metrics`. docs/performance.md says how long each takes.
BENCH ?= metrics lemmatize cores full_size
bench: install
	for name in $(BENCH); do env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.$$name || exit; done
