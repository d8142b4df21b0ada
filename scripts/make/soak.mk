# For example: make soak SOAK=crowd
# The PID namespace keeps -a from switching on interpreters that are none of ours, and ends
# whatever a failed run leaves behind.
.PHONY: soak
soak: all stock-pythons ## attach cycles on both hosts, and 5,000 interpreters under -a; needs root
	$(Q)VMTALLY_BUILD=$(BUILD) unshare --pid --fork --kill-child --mount-proc \
		$(HOST_PYTHON) -B -m scripts.soak $(SOAK)
