# Other kernels, compilers and machines, and the sanitizers. All are outside CI.

.PHONY: test-linux-6.1 test-sanitizers test-compilers
END_TO_END ?= tests/stat tests/live/test_trace.py tests/vm/test_forks.py

test-linux-6.1: all $(SHARED_PYTHON) reference ## the end-to-end tests on Linux 6.1 in QEMU
	$(call install_packages,test unpacked qemu)
	$(Q)scripts/qemu/run.sh env VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m pytest $(END_TO_END)

# Beside the plain collector, so that it finds the same bundled interpreter.
SANITIZED := $(BUILD)/vmtally-sanitized
SANITIZE := BUILD=$(BUILD)/sanitized CC=$(CLANG) \
	CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

test-sanitizers: all $(SHARED_PYTHON) reference ## the collector's tests under ASan and UBSan
	$(call install_packages,test unpacked)
	$(Q)$(MAKE) $(AGAIN) $(SANITIZE) $(BUILD)/sanitized/vmtally unit-test
	$(Q)cp $(BUILD)/sanitized/vmtally $(SANITIZED)
	$(Q)VMTALLY_COLLECTOR=$(SANITIZED) VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m pytest \
		$(PYTEST_OPTIONS) tests/results tests/stat tests/live

test-compilers: $(PYTHON) $(SHARED_PYTHON) reference ## build with clang, and compile for aarch64
	$(call install_packages,test cross)
	$(Q)$(MAKE) $(AGAIN) BUILD=$(BUILD)/clang CC=$(CLANG) $(BUILD)/clang/vmtally
	$(Q)PYTHON_CC=$(CLANG) $(MAKE) $(AGAIN) BUILD=$(BUILD)/clang $(BUILD)/clang/python/bin/python3
	$(Q)ln -sf ../reference ../python-shared $(BUILD)/clang/
	$(Q)VMTALLY_BUILD=$(BUILD)/clang $(HOST_PYTHON) -B -m pytest $(PYTEST_OPTIONS) tests/vm
	$(Q)$(MAKE) $(AGAIN) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc BPF_ARCH=arm64 \
		CPPFLAGS='-idirafter /usr/include' $(BUILD)/aarch64/libvmtally.a
	$(Q)scripts/build/compile-probes.sh aarch64-linux-gnu-gcc $(dir $(PYTHON))../include/python3.13
