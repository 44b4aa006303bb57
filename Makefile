# Each target first sets up what it needs: the system's Vulkan driver and data, and a virtual environment.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: train test lint names bench system dot

train: .venv/plot.installed | system
	$(BIN)/python examples/mnist/train.py $(ARGS)

test: .venv/dev.installed | system dot
	@$(BIN)/python -m compileall -q gradpy  # for the many tests that start a process, even where Python saves no bytecode
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After adding an op or a public name.
names: .venv/dev.installed
	$(BIN)/python scripts/write_stub.py
	$(BIN)/python tests/test_public_names.py

bench: .venv/bench.installed | system
	-@$(BIN)/pip install --quiet --no-deps torchvulkan  # it does not install everywhere, and is then shown as missing
	$(BIN)/python benchmarks/run.py $(ARGS)

system:
	@sh scripts/install-system-packages.sh mesa-vulkan-drivers dataset-fashion-mnist

# After `system`, as two runs of apt cannot overlap.
dot: system
	@sh scripts/install-system-packages.sh graphviz

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11 or later: pass PYTHON=...")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh scripts/install-system-packages.sh python3-venv
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
