# For example: make pytest PYTEST_OPTIONS='tests/vm -k rare'

PYTEST = $(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m pytest

.PHONY: test pytest test-conda test-cpython
test: ## install what is missing, build, and run every check and test
	$(call install_packages,build lint test unpacked)
	$(Q)$(MAKE) $(AGAIN) all
	$(Q)$(MAKE) $(AGAIN) -j$(JOBS) --output-sync lint
	$(Q)$(MAKE) $(AGAIN) unit-test
	$(Q)$(MAKE) $(AGAIN) pytest

pytest: all $(BUILD)/decode-block $(SHARED_PYTHON) reference stock-pythons ## the tests in tests/; PYTEST_OPTIONS picks some
	$(call install_packages,test unpacked)
	$(PYTEST) $(PYTEST_OPTIONS)

test-cpython: all reference $(DEBUG_PYTHON) ## CPython's whole test suite, beside stock (slow)
	$(PYTEST) -v tests/long

test-conda: all reference $(BUILD)/conda/installed ## real packages, such as numpy and Django (needs micromamba)
	$(PYTEST) tests/conda

CONDA_CREATE := micromamba create -q -y --override-channels -c conda-forge

# pyperf is pure Python, so a build of it for any version will do.
$(BUILD)/conda/installed:
	$(if $(shell command -v micromamba),,$(error these tests need micromamba; install it first))
	$(call say,CONDA,packages for the tests and the benchmark)
	$(Q)$(CONDA_CREATE) -p $(abspath $(@D))/extensions python=3.13 'python_abi=3.13=*_cp313' \
		numpy greenlet msgpack-python psutil py-spy memray django gunicorn \
		pytest networkx actionlint
	$(Q)$(CONDA_CREATE) -p $(abspath $(@D))/pyperf --no-deps 'pyperf>=2.8'
	$(Q)touch $@
