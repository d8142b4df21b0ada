# The last release, built from git. Outside CI, whose checkout may have no history.

RELEASED_COMMIT := ddfae2fc5e6cd47da85e207686dbf3d6a004a800
RELEASED := $(BUILD)/released

.PHONY: test-released
test-released: all $(RELEASED)/build/python/bin/python3 ## today's collector on the released interpreter
	$(call install_packages,test)
	$(Q)$(PYTEST) $(PYTEST_OPTIONS) tests/released/built

$(RELEASED)/build/python/bin/python3:
	$(Q)scripts/build/build-released.sh $(RELEASED_COMMIT) $(RELEASED)
