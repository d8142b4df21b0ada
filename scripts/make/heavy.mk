# All that `make test` leaves out. Each part is a make target; the quick ones come first.
# For example: make test-heavy PARTS='fuzz soak'

PARTS ?= test-refcounts test-released test-conda fuzz test-sanitizers test-compilers test-pgo \
	test-service test-linux-6.1 test-cpython soak

.PHONY: test-heavy
test-heavy: ## all that `make test` leaves out, with a verdict for each of PARTS (hours)
	$(call install_packages,build test unpacked)
	$(Q)tests/support/parts.sh $(BUILD)/heavy '$(PARTS)' $(MAKE) $(AGAIN) -k -j$(JOBS)
