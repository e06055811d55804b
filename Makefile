PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

# The peers need other versions of rarecast's libraries, so each has an environment of its own.
AUTOGLUON_ENV ?= .benchmarks/autogluon
# AutoGluon 1.6.3 does not install on 3.14.
AUTOGLUON_PYTHON ?= python3.13
CTGAN_ENV ?= .benchmarks/ctgan
FEAST_ENV ?= .benchmarks/feast
if_ours = $(filter .benchmarks/%,$(1)/installed)
BENCHMARKS := $(addprefix benchmark-,width peers generators drift store)

.PHONY: setup run test test-slow test-cluster gpu benchmark $(BENCHMARKS) lint constraints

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
	"$(BIN)/pytest" --numprocesses 2 --dist worksteal -m slow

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

# One part at a time, so that none slows another. A miss fails the whole, once all have run.
benchmark:
	@$(MAKE) --no-print-directory --keep-going --jobs 1 $(BENCHMARKS)

benchmark-width: .venv/installed
	@mkdir -p .benchmarks
	"$(BIN)/python" benchmarks/width.py $(WIDTH) --results .benchmarks/width.json

benchmark-peers: .venv/installed $(call if_ours,$(AUTOGLUON_ENV))
	@mkdir -p .benchmarks && rm -f .benchmarks/peers.jsonl
	"$(BIN)/python" benchmarks/peers.py "$(abspath $(AUTOGLUON_ENV))/bin/python" .benchmarks/peers.jsonl

benchmark-generators: .venv/installed $(call if_ours,$(CTGAN_ENV))
	"$(BIN)/python" benchmarks/generators.py "$(abspath $(CTGAN_ENV))/bin/python"

benchmark-drift: .venv/installed
	"$(BIN)/python" benchmarks/drift.py

benchmark-store: .venv/installed $(call if_ours,$(FEAST_ENV))
	"$(BIN)/python" benchmarks/store.py "$(abspath $(FEAST_ENV))/bin/python"

.benchmarks/%/installed: benchmarks/requirements/%.txt | .venv/installed
	$(if $(filter autogluon,$*),$(AUTOGLUON_PYTHON),$(PYTHON)) -m venv --clear --without-pip $(@D)
	"$(BIN)/uv" pip install --quiet --python $(@D)/bin/python --compile-bytecode --requirement $<
	@touch $@

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

constraints:
	{ grep '^#' constraints.txt; "$(BIN)/uv" pip freeze --quiet --python "$(BIN)/python" --exclude-editable \
		| grep -Ev '^(nvidia-|cuda-|triton=|pip=)' | sed 's/+.*//'; } > constraints.new
	mv constraints.new constraints.txt
