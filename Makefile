# Each target first sets up what it needs: the system's Vulkan driver and data, and a virtual environment.
PYTHON ?= python3
unexport PYTHONDONTWRITEBYTECODE  # pip compiles nothing here, so Python must keep what it compiles

BIN := .venv/bin
STAND_IN := .venv/stand-in

.PHONY: train finetune test test-libraries test-libraries-quick lint names bench system dot

train: .venv/plot.installed | system
	$(BIN)/python examples/mnist/train.py $(ARGS)

finetune: $(STAND_IN)/quick.installed | system
	$(STAND_IN)/bin/python examples/finetune/train.py $(ARGS)

test: .venv/dev.installed | system dot
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 $(ARGS)

# transformers, timm, Lightning and the rest, in an environment whose `torch` is gradpy. It downloads a few models.
test-libraries: $(STAND_IN)/all.installed | system
	$(STAND_IN)/bin/python -m pytest --confcutdir=tests/libraries tests/libraries --numprocesses=auto --maxprocesses=4 $(ARGS)

test-libraries-quick: $(STAND_IN)/quick.installed | system
	$(STAND_IN)/bin/python -m pytest --confcutdir=tests/libraries -m quick $$(grep -l mark.quick tests/libraries/test_*.py)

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
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	@touch $@

$(STAND_IN)/bin/gradpy: | $(BIN)/pip
	$(PYTHON) -m venv $(STAND_IN)
	$(STAND_IN)/bin/pip install --quiet --no-compile --editable .
	$(STAND_IN)/bin/gradpy stand-in

$(STAND_IN)/%.installed: tests/libraries/%.txt | $(STAND_IN)/bin/gradpy
	$(STAND_IN)/bin/pip install --quiet --no-compile --requirement $<
	@touch $@
