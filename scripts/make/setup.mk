# The targets that work on a fresh machine. Each installs its packages and then starts make
# again, so that nothing is evaluated before the tools that it needs are there.

JOBS ?= $(shell nproc)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
install_packages = $(Q)VMTALLY_BUILD=$(BUILD) scripts/build/install-packages.sh $1
AGAIN := --no-print-directory

.PHONY: demo packages help
demo: ## install what is missing, build, and count a real workload
	$(call install_packages,build)
	$(Q)$(MAKE) $(AGAIN) -j$(JOBS) all
	$(call say,DEMO,vmtally stat -- python3 -m workloads library 200)
	$(Q)cd tests && $(SUDO) $(abspath $(BUILD)/vmtally) stat -- \
		$(abspath $(PYTHON)) -B -m workloads library 200

packages: ## install the Debian packages for building, checking and measuring
	$(call install_packages,build lint test unpacked bench)

help: ## this list
	$(Q)sed -n 's/^\([a-z][a-z0-9.-]*\):.*## /\1\t/p' Makefile scripts/make/*.mk | sort | \
		awk -F '\t' '{ printf "  make %-14s %s\n", $$1, $$2 }'
