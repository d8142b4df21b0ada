# The last release, built from git. Outside CI, whose checkout may have no history.

RELEASED_COMMIT := 7969571f51a080fedde38e2daa19b76a188e2c7f
RELEASED := $(BUILD)/released

.PHONY: test-released
test-released: all $(RELEASED)/build/python/bin/python3 ## today's collector on the released interpreter
	$(call install_packages,test)
	$(Q)$(PYTEST) $(PYTEST_OPTIONS) tests/released/built

$(RELEASED)/build/python/bin/python3:
	$(Q)scripts/build/build-released.sh $(RELEASED_COMMIT) $(RELEASED)
