# For example: make bench BENCH_OPTIONS='--modes detached,vm --no-wall --profile'

.PHONY: bench
bench: all reference ## what counting costs; BENCH_OPTIONS=--help lists the options
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m scripts.bench $(BENCH_OPTIONS)
