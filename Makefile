PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slow test-long lint docs backends

run: .venv/run.installed
	$(BIN)/python examples/cae_ofdm.py --out runs/cae_ofdm$(findstring -quick,$(ARGS)) $(ARGS)

test: .venv/test.installed
	$(BIN)/pytest -q -n 2 -m "not slow" $(ARGS)

test-slow: .venv/test.installed
	$(BIN)/pytest -q -n 2 -m "slow and not long" $(ARGS)

test-long: .venv/test.installed
	$(BIN)/pytest -q -n 2 -m long $(ARGS)

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/docs.installed
	$(BIN)/mkdocs build --strict

# JAX and PyTorch side by side, one core each, where there is no TensorFlow.
backends: .venv-backends/installed
	$(MAKE) -j2 --output-sync test-on-jax test-on-torch

test-on-%: .venv-backends/installed
	OMP_NUM_THREADS=1 JAX_DISABLE_MOST_OPTIMIZATIONS=1 KERAS_BACKEND=$* \
	.venv-backends/bin/pytest -q tests -m "backends and not long" -p no:cacheprovider $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run.installed: setup.cfg | $(BIN)/pip
	@echo "Installing TensorFlow and the package into .venv, which takes a few minutes."
	$(BIN)/pip install -e .
	touch $@

.venv/%.installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e ".[$*]"
	touch $@

# Sionna 2 cannot share an environment with Sionna 1.
.venv-backends/installed: setup.cfg tests/requirements-backends.txt
	$(PYTHON) -m venv .venv-backends
	$(PYTHON) -c "import configparser; c = configparser.ConfigParser(); c.read('setup.cfg'); \
	print(c['options']['install_requires'])" | grep -v ^tensorflow > .venv-backends/requirements.txt
	.venv-backends/bin/pip install -q -r .venv-backends/requirements.txt -r tests/requirements-backends.txt
	touch $@
