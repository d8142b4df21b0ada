# Other kernels, compilers and machines. All are outside CI.

.PHONY: test-linux-6.1 test-service test-compilers
# An emulated clock drops ticks, so most tests of time would come out short. And a start-up takes
# longer there than the collector waits for the agent.
END_TO_END ?= $(filter-out %_time.py %_missed.py %_without_bpf.py, \
		$(wildcard tests/stat/test_stat_*.py)) \
	tests/stat/test_trace_cgroup.py tests/live/test_trace.py tests/vm/test_forks.py \
	'tests/stat/test_stat_time.py::test_beside_the_agent[slow]' \
	tests/sample/test_dump.py::test_children \
	tests/sample/test_waits.py::test_intervals_each_have_their_part_of_a_long_wait \
	-k 'not more_files_come_and_go'
# They all load the same few BPF programs, and each takes about ten seconds there.
ONE_IN ?= 5
GUEST_PYTEST = env VMTALLY_BUILD=$(BUILD) VMTALLY_TEST_TIMEOUT=600 $(HOST_PYTHON) -B -m pytest

test-linux-6.1: all $(SHARED_PYTHON) reference ## the end-to-end tests on Linux 6.1 in QEMU
	$(call install_packages,test unpacked qemu)
	$(Q)scripts/qemu/run.sh $(GUEST_PYTEST) -p tests.support.one_in --one-in=$(ONE_IN) $(END_TO_END)

DEBIAN_SUITES ?= bookworm trixie

test-service: $(BUILD)/vmtally $(PYTHON) ## the package's unit on Debian 12's and 13's kernels in QEMU
	$(call install_packages,test qemu)
	$(Q)rm -rf $(BUILD)/service && mkdir $(BUILD)/service
	$(Q)$(MAKE) $(AGAIN) -o $(PYTHON) deb PGO=0 DEB_FOLDER=$(BUILD)/service
	$(Q)set -e; for suite in $(DEBIAN_SUITES); do \
		DEBIAN_SUITE=$$suite QEMU_CPUS=1 scripts/qemu/run.sh \
			env VMTALLY_PACKAGE="$$(ls $(BUILD)/service/*.deb)" \
			$(GUEST_PYTEST) tests/manual/test_service.py -k the_unit; \
	done

test-compilers: $(PYTHON) $(SHARED_PYTHON) reference ## build with clang, and compile for aarch64
	$(call install_packages,test cross)
	$(Q)$(MAKE) $(AGAIN) BUILD=$(BUILD)/clang CC=$(CLANG) $(BUILD)/clang/vmtally
	$(Q)PYTHON_CC=$(CLANG) $(MAKE) $(AGAIN) BUILD=$(BUILD)/clang $(BUILD)/clang/python/bin/python3
	$(Q)ln -sf ../reference ../python-shared $(BUILD)/clang/
	$(Q)VMTALLY_BUILD=$(BUILD)/clang $(HOST_PYTHON) -B -m pytest $(PYTEST_OPTIONS) tests/vm
	$(Q)$(MAKE) $(AGAIN) BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc BPF_ARCH=arm64 \
		CPPFLAGS='-idirafter /usr/include' $(BUILD)/aarch64/libvmtally.a
	$(Q)scripts/build/compile-probes.sh aarch64-linux-gnu-gcc $(dir $(PYTHON))../include/python3.13 \
		$(TARBALL)
