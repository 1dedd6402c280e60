PYTHON ?= python3
BIN := .venv/bin
XVFB_RUN = $(if $(DISPLAY),,$(if $(shell command -v xvfb-run),xvfb-run -a -s "-screen 0 1920x1200x24"))

.PHONY: run test test-browsers lint benchmark

run: .venv/installed
	$(BIN)/aelab

test: lint
	$(BIN)/python -m tests.support.chromium
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

test-browsers: .venv/installed-for-browsers
	OMP_NUM_THREADS=1 $(XVFB_RUN) $(BIN)/pytest tests/cross_browser

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint

benchmark: .venv/installed-for-tests
	$(BIN)/pip install --quiet -e ".[benchmark]"
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e ".[test]"
	touch $@ .venv/installed

.venv/installed-for-browsers: .venv/installed-for-tests
	$(BIN)/pip install -e ".[browsers]"
	touch $@
