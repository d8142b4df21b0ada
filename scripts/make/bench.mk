# For example: make bench BENCH_OPTIONS='--parts workloads --modes detached,vm --no-wall --profile'

.PHONY: bench
bench: ## what counting costs; BENCH_OPTIONS=--help lists the options
	$(call install_packages,build bench)
	$(Q)$(MAKE) $(AGAIN) all $(STOCK_PYTHON) $(OPTIMIZED_PYSTATS) $(DISPATCH_PYTHON) stock-pythons \
		$(BUILD)/conda/peers/installed $(BUILD)/conda/installed
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m scripts.bench $(BENCH_OPTIONS)

$(BUILD)/conda/peers/installed:
	$(if $(shell command -v micromamba),,$(error the benchmark needs micromamba; install it first))
	$(call say,CONDA,other profilers and a large application)
	$(Q)$(CONDA_CREATE) -p $(abspath $(@D))/3.13 python=3.13 'python_abi=3.13=*_cp313' \
		austin coverage docutils
	$(Q)$(CONDA_CREATE) -p $(abspath $(@D))/pyperf --no-deps 'pyperf>=2.8'
	$(Q)$(CONDA_CREATE) -p $(abspath $(@D))/3.11 python=3.11 scalene
	$(Q)touch $@

.PHONY: bench-report
bench-report: all ## how report's time and memory grow with its inputs
	$(call install_packages,bench)
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m scripts.bench.report_scale
