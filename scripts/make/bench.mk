# For example: make bench BENCH_OPTIONS='--parts workloads --modes detached,vm --no-wall --profile'

.PHONY: bench
bench: ## what counting costs; BENCH_OPTIONS=--help lists the options
	$(call install_packages,build bench)
	$(Q)$(MAKE) $(AGAIN) all $(STOCK_PYTHON) $(OPTIMIZED_PYSTATS) stock-pythons
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m scripts.bench $(BENCH_OPTIONS)

.PHONY: bench-report
bench-report: all ## how report's time and memory grow with its inputs
	$(call install_packages,bench)
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m scripts.bench.report_scale
