# The interpreters. scripts/build/build-python.sh keeps their build trees in the cache.

PGO_SUFFIX := $(if $(filter 1,$(PGO)),-pgo)
REFCOUNTS_SUFFIX := $(if $(filter 1,$(REFCOUNTS)),-refcounts)
PYTHON := $(BUILD)/python/bin/python3
PGO_PYTHON := $(BUILD)/python-pgo/bin/python3
SHARED_PYTHON := $(BUILD)/python-shared/bin/python3
DEBUG_PYTHON := $(BUILD)/python-debug/bin/python3
REFCOUNTS_PYTHON := $(BUILD)/python-refcounts/bin/python3
STOCK_PYTHON := $(BUILD)/reference/stock/bin/python3
PYSTATS_PYTHON := $(BUILD)/reference/pystats/bin/python3
OPTIMIZED_PYSTATS := $(BUILD)/reference/pystats-optimized/bin/python3
DISPATCH_PYTHON := $(BUILD)/reference/dispatch/bin/python3

STOCK_INPUTS := scripts/build/build-python.sh $(TARBALL)
PROBE_INPUTS := $(shell find probes include -type f ! -path 'probes/agent/*') \
	scripts/build/patch-cpython.sh $(STOCK_INPUTS)
build_python = $(Q)V=$(V) HOST_PYTHON=$(HOST_PYTHON) scripts/build/build-python.sh $1 $(TARBALL) \
	$(@D)/..

$(PYTHON): $(PROBE_INPUTS) $(call choice,PGO) $(call choice,REFCOUNTS)
	$(call build_python,probed$(REFCOUNTS_SUFFIX)$(PGO_SUFFIX))

$(PGO_PYTHON): $(PROBE_INPUTS) $(call choice,REFCOUNTS)
	$(call build_python,probed$(REFCOUNTS_SUFFIX)-pgo)

$(SHARED_PYTHON): $(PROBE_INPUTS)
	$(call build_python,probed-shared)

$(DEBUG_PYTHON): $(PROBE_INPUTS)
	$(call build_python,probed-debug)

$(REFCOUNTS_PYTHON): $(PROBE_INPUTS)
	$(call build_python,probed-refcounts-quick)

$(STOCK_PYTHON): $(STOCK_INPUTS) $(call choice,PGO)
	$(call build_python,stock$(PGO_SUFFIX))

$(PYSTATS_PYTHON): $(STOCK_INPUTS)
	$(call build_python,pystats-quick)

$(OPTIMIZED_PYSTATS): $(STOCK_INPUTS) $(call choice,PGO)
	$(call build_python,pystats$(PGO_SUFFIX))

$(DISPATCH_PYTHON): $(STOCK_INPUTS) $(call choice,PGO)
	$(call build_python,dispatch$(PGO_SUFFIX))

.PHONY: reference
reference: $(STOCK_PYTHON) $(PYSTATS_PYTHON) ## the unpatched interpreters that tests compare with
