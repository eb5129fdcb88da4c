PYTHON ?= python3
# The libraries in benchmarks/peers.txt have no builds for Python 3.15.
PEER_PYTHON ?= python3.11
VENV := .venv
BIN := $(VENV)/bin
OUT ?= runs/quickstart

.PHONY: quickstart test install pipelines lint benchmark gpu

quickstart: install
	$(BIN)/cudr study quickstart --out "$(OUT)"

test: pipelines
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

install: $(VENV)/.installed

$(VENV)/.installed: setup.cfg pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# spaCy's German and English pipelines, for the implicit-causality studies.
pipelines: install
	sh scripts/install-pipelines.sh $(BIN)/python

# mypy and import-linter cannot follow package_dir in an editable install, so they get a real one.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/python -m pip install --quiet --no-deps --target build/installed .
	test "$$(find build/installed -name '*.py' | wc -l)" = \
	     "$$(find cudr callbacks configs datamodules lightning_modules -name '*.py' | wc -l)"
	cd build/installed && ../../$(BIN)/mypy --config-file ../../setup.cfg --cache-dir ../../.mypy_cache cudr
	cd build/installed && ../../$(BIN)/lint-imports --no-cache ../../setup.cfg

.venv-peers/.installed: benchmarks/peers.txt
	$(PEER_PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --requirement $<
	touch $@

# It needs a newer NumPy than the other peers admit.
.venv-minicons/.installed: constraints.txt
	$(PYTHON) -m venv .venv-minicons
	.venv-minicons/bin/python -m pip install --constraint $< minicons==0.3.39
	touch $@

# glibc keeps freed memory, which spares the peers' large tensors most of their page faults.
benchmark: export MALLOC_MMAP_MAX_ = 0
benchmark: export MALLOC_TRIM_THRESHOLD_ = 8000000000
benchmark: install .venv-peers/.installed .venv-minicons/.installed
	$(BIN)/python benchmarks/patching.py --peer-python .venv-peers/bin/python --study
	$(BIN)/python benchmarks/heads.py --peer-python .venv-peers/bin/python
	$(BIN)/python benchmarks/beam_search.py --peer-python .venv-peers/bin/python
	$(BIN)/python benchmarks/scoring.py --peer-python .venv-minicons/bin/python
	$(BIN)/python benchmarks/fine_tuning.py
	$(BIN)/python benchmarks/peak.py

gpu: install
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/pytest tests/circuits/test_gpu.py
