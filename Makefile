PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup run test test-slow test-cluster gpu lint constraints

setup: .venv/installed
	@test -d data/cards && test -e store/bin/rarecast || "$(BIN)/rarecast" demo setup

# pip installs torch, so that its settings can choose a CPU or CUDA build; uv is faster at the rest.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt uv torch
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" --compile-bytecode \
		--constraint constraints.txt --editable ".[dev]"
	"$(BIN)/python" -m compileall -q src
	@touch $@

run: setup
	"$(BIN)/dvc" repro
	@"$(BIN)/rarecast" status

test: .venv/installed
	"$(BIN)/pytest" --numprocesses 2 --dist worksteal -m "not slow and not cluster"

test-slow: .venv/installed
	"$(BIN)/pytest" --numprocesses 2 -m slow

test-cluster: .venv/cluster .services/installed
	SERVICES="$(CURDIR)/.services/bin" "$(BIN)/pytest" -m cluster tests/cluster

.venv/cluster: .venv/installed
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" --compile-bytecode \
		--constraint constraints.txt --editable ".[cluster]"
	@touch $@

# The versions are those of the images in docker/compose.yaml.
.services/installed:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.services" --override-channels --channel conda-forge \
		postgresql=18 redis-server=8.8 seaweedfs=4.18 docker-compose curl
	@touch $@

# Needs no set-up: only torch, XGBoost, scikit-learn, imbalanced-learn and pandas.
gpu:
	PYTHONPATH=src $(PYTHON) -m unittest discover --verbose tests/gpu
	PYTHONPATH=src $(PYTHON) benchmarks/gpu.py

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

constraints:
	{ grep '^#' constraints.txt; "$(BIN)/uv" pip freeze --quiet --python "$(BIN)/python" --exclude-editable \
		| grep -Ev '^(nvidia-|cuda-|triton=|pip=)' | sed 's/+.*//'; } > constraints.new
	mv constraints.new constraints.txt
