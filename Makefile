PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
SEMAE := $(BIN)/semae
comma := ,
space := $() $()
MULTIVIEW = $(subst $(space),$(comma),$(wildcard $(SEMAE_DATA)/multiview/*.mat))
SWEEP := $(SEMAE) train -m --config-dir benchmarks/conf hydra/launcher=joblib
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

.PHONY: install demo test test-slow test-slurm lint sources bench
.PHONY: bench-quality bench-multiview bench-adbench bench-raw bench-audit bench-pairs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(SEMAE) train -m sweep=demo out=runs/demo

test: install
	$(PYTEST) -m "not slow and not slurm"

test-slow: install
	$(PYTEST) -m slow --dist worksteal

# Needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
test-slurm: install
	tests/with_slurm.sh $(BIN)/pytest -q -m slurm

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Checks the pinned results, then records the source as released. docs/extending.md says why.
sources: install
	$(BIN)/python tests/pinned_results.py

bench: install
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.detector
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.tables
	$(BIN)/python -m benchmarks.media
	$(BIN)/python -m benchmarks.audit_speed
	$(BIN)/python -m benchmarks.retrieval_speed
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.scale

bench-quality: bench-multiview bench-adbench bench-raw bench-audit bench-pairs
	$(BIN)/python -m benchmarks.sparsity

bench-multiview: install
	$(if $(MULTIVIEW),,$(error Set SEMAE_DATA to a folder that holds multiview/*.mat))
	$(SWEEP) sweep=quality data.path=$(MULTIVIEW) out=runs/quality
	$(SWEEP) sweep=quality_deep data.path=$(MULTIVIEW) out=runs/deep
	$(SWEEP) sweep=quality_ablation data.path=$(MULTIVIEW) out=runs/ablation

bench-adbench: install
	$(if $(wildcard $(SEMAE_DATA)/adbench/*.npz),,$(error Set SEMAE_DATA to a folder that holds adbench/*.npz))
	$(BIN)/python -m benchmarks.adbench $(SEMAE_DATA)/adbench runs/adbench-splits
	$(SWEEP) sweep=adbench_splits data.path=$$(ls runs/adbench-splits/*.npz | paste -sd,) out=runs/adbench

bench-raw: install
	$(if $(wildcard $(SEMAE_DATA)/raw/*/index.csv),,$(error Set SEMAE_DATA to a folder that holds raw/*/index.csv))
	$(BIN)/python -m benchmarks.raw_quality

bench-audit: install
	$(if $(MULTIVIEW),,$(error Set SEMAE_DATA to a folder that holds adbench/, multiview/ and raw/))
	$(BIN)/python -m benchmarks.audit_quality

bench-pairs: install
	$(if $(MULTIVIEW),,$(error Set SEMAE_DATA to a folder that holds multiview/ and raw/))
	$(BIN)/python -m benchmarks.pairs
