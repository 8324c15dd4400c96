PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test

demo: $(VENV)/.product
	$(BIN)/loadprism demo --out demo

test: $(VENV)/.checks $(VENV)/.power-flow
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

# uv installs the same packages as pip, several times sooner.
$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt --editable .
	touch $@

$(VENV)/.checks: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) --constraint constraints.txt --editable '.[dev]'
	touch $@

# pandapower needs pandas 2, so the test of the hand-over runs it in an environment of its own.
$(VENV)/.power-flow: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/power-flow
	$(BIN)/uv pip install --quiet --python $(VENV)/power-flow pandapower==3.5.6
	touch $@
