# Every target but gpu-check builds .venv on first use. Pass options as ARGS:
#   make run ARGS="04 -p dataset amazon"
PYTHON ?= python3
VENV ?= .venv
ARGS ?=

BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: run test lab lint bench gpu-check

run: $(READY)
	$(BIN)/python -m gfdnb run $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest $(ARGS)

lab: $(READY)
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# Uses PYTHON as it is, so that a GPU machine keeps its own build of torch.
gpu-check:
	$(PYTHON) -m benchmarks.gpu_check $(ARGS)

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gfdnb needs Python 3.11 or newer. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --disable-pip-version-check torch==2.13.0 --editable ".[dev]"
	touch $@
