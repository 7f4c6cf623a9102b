# Every target does its own set-up, into the ignored directories .venv and .tools.

PYTHON := .venv/bin/python
BASE_ENV := .venv/base-ready
DEV_ENV := .venv/dev-ready
UV := .tools/uv/bin/uv
NEWEST_PYTHON := .tools/newest-python
EDA := .tools/eda
EDA_PACKAGES := clangxx=19.1.7 verilator=5.052 yosys=0.69
CONDA := $(shell command -v micromamba || command -v conda)

KERNEL := $(wildcard kernel/*.h) $(wildcard sim/pulsegate_sim/native/*)
PACKAGE := pyproject.toml setup.py constraints.txt $(KERNEL)
INSTALL := $(UV) pip install --quiet --python $(PYTHON)
# Installed without their own requirements, which pin NumPy 1. The pynq extra lists what they need to run.
PYNQ_PACKAGES := 'pynq>=3.1.2,<4' pynqutils

.PHONY: demo test test-fast snapshots models lint tools rtl synth bench lock
.DELETE_ON_ERROR:

demo: $(BASE_ENV)
	@.venv/bin/pulsegate demo $(if $(RECORDING),"$$RECORDING")

test: lint tools board-tools $(NEWEST_PYTHON)
	$(PYTHON) -m pytest --numprocesses 2 --dist loadfile

test-fast: $(DEV_ENV)
	$(PYTHON) -m pytest --numprocesses 2 --dist loadfile -m 'not slow'

# Stores today's results as the expected values of tests/regression. It needs PULSEGATE_DATA.
snapshots: $(DEV_ENV)
	$(PYTHON) tests/support/snapshots.py

# Trains the shipped models again. It needs PULSEGATE_DATA; afterwards, run `make snapshots`.
models: $(DEV_ENV)
	$(PYTHON) scripts/train_shipped_models.py

lint: $(DEV_ENV)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	.venv/bin/lint-imports --no-cache
	$(PYTHON) -m mypy

rtl: build/rtl/pulsegate_engine.v

build/rtl/pulsegate_engine.v: $(KERNEL) kernel/rtl_top.cpp kernel/axi_ports.v $(wildcard sim/pulsegate_sim/translate/*.py) | $(BASE_ENV) tools
	$(PYTHON) -m pulsegate_sim.rtl $@

synth: $(DEV_ENV) tools
	$(PYTHON) bitstream/synth.py --directory build $(SYNTH_OPTIONS)

bench: $(DEV_ENV) tools
	$(PYTHON) benchmarks/run_all.py

# Without micromamba or conda, clang, Verilator and Yosys are taken from the PATH.
tools: $(if $(CONDA),$(EDA)/ready)

$(EDA)/ready:
	rm -rf $(EDA)
	$(CONDA) create --quiet --yes --prefix $(abspath $(EDA)) --override-channels --channel conda-forge $(EDA_PACKAGES)
	touch $@

# Created from /, because inside the checkout pyenv's python3 fails unless it has the version in .python-version.
$(UV):
	cd / && python3 -m venv "$(CURDIR)/.tools/uv"
	.tools/uv/bin/python -m pip install --quiet --constraint constraints.txt uv

.venv/created: .python-version | $(UV)
	@python=$$(scripts/find_python.sh $$(cat $<) "$(CURDIR)/.tools") && $(UV) venv --quiet --clear --seed --python "$$python" .venv
	@touch $@

# The tests also install the package on the newest Python, for which TensorFlow has no build.
$(NEWEST_PYTHON): | $(UV)
	@python=$$(scripts/find_python.sh 3.15 "$(CURDIR)/.tools") && ln -sf "$$python" $@

$(BASE_ENV): $(PACKAGE) .venv/created
	$(INSTALL) --compile-bytecode --constraint constraints.txt --reinstall-package pulsegate --editable .
	$(PYTHON) -m compileall -q host model sim
	touch $@

$(DEV_ENV): $(PACKAGE) .venv/created
	$(INSTALL) --compile-bytecode --constraint constraints.txt --reinstall-package pulsegate --editable '.[dev]'
	$(INSTALL) --constraint constraints.txt --no-deps $(PYNQ_PACKAGES)
	$(PYTHON) -m compileall -q host model sim
	touch $@ $(BASE_ENV)

# Upgrades every library as far as pyproject.toml allows, and pins the result.
lock: .venv/created
	$(INSTALL) --exact --upgrade pip --editable '.[dev]'
	$(INSTALL) --no-deps $(PYNQ_PACKAGES)
	{ echo '# Written by `make lock`. The upper bounds and their reasons are in pyproject.toml.'; \
	  $(UV) pip freeze --quiet --python $(PYTHON) --exclude-editable; } > constraints.txt

include bitstream/board.mk
