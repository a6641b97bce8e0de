BIN := .venv/bin
# Once set-up has succeeded, keep to its Python unless another is named.
PYTHON ?= $(shell test -f .venv/.ready -a -x $(BIN)/python && echo $(BIN)/python || echo python3)
INSTALL = "$(PYTHON)" scripts/install.py

.PHONY: run setup test test-oldest bench

run: setup
	$(BIN)/streamlit run app.py

setup:
	@$(INSTALL)

test:
	@$(INSTALL) dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest $(TESTS)

# Every package of requirements.txt at its lower bound.
test-oldest:
	@$(INSTALL) dev --oldest
	.venv-oldest/bin/pytest $(TESTS)

bench:
	@$(INSTALL) bench
	$(BIN)/python -m benchmarks.training
