# Every target but gpu-check builds .venv on first use. Pass options as ARGS:
#   make run ARGS="04 -p dataset amazon"
PYTHON ?= python3
VENV ?= .venv
ARGS ?=
# One of PyTorch's own builds, such as cpu, in place of the default one.
TORCH ?=

BIN := $(VENV)/bin
READY := $(VENV)/.ready
PIP := $(BIN)/python -m pip install --disable-pip-version-check
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 15))'

.PHONY: run test lab lint bench gpu-check

run: $(READY)
	$(BIN)/python -m gfdnb run $(ARGS)

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lab: $(READY)
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

# Uses PYTHON as it is, so that a GPU machine keeps its own build of torch.
gpu-check:
	$(PYTHON) -m benchmarks.gpu_check $(ARGS)

$(READY): pyproject.toml
	@$(PYTHON) $(IS_RECENT) || { echo "gfdnb needs Python 3.15. Name one with: make PYTHON=python3.15"; exit 1; }
	@test ! -d $(BIN) || $(BIN)/python $(IS_RECENT) || { echo "$(VENV) has an older Python. Delete it, and run make again."; exit 1; }
	$(PYTHON) -m venv $(VENV)
ifneq ($(TORCH),)
	$(PIP) --upgrade torch --index-url https://download.pytorch.org/whl/$(TORCH)
else ifeq ($(shell uname),Linux)
	@echo "On Linux, torch brings about 3 GB of CUDA libraries. Without an NVIDIA GPU you can"
	@echo "press Ctrl-C and get a far smaller build with: make $(or $(MAKECMDGOALS),run) TORCH=cpu"
endif
	$(PIP) --editable ".[dev]"
	$(BIN)/python -m gfdnb install-dgl || echo "Going on without DGL."
	touch $@
