# libFuzzer harnesses: each tests/fuzz/NAME.c starts from tests/fuzz/seeds/NAME/, if there
# is one. Its corpus, log and findings stay in build/fuzz/.
# For example: make fuzz FUZZERS=result FUZZ_SECONDS=30

FUZZ_SECONDS ?= 300
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS = $(SANITIZER_CFLAGS) -fsanitize=fuzzer-no-link

.PHONY: fuzz
fuzz: ## fuzz each parser for FUZZ_SECONDS under ASan and UBSan
	$(call install_packages,build test)
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=fuzz/%)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libvmtally.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(COLLECTOR_LIBS)

fuzz/%: $(BUILD)/fuzzers/%
	$(call say,FUZZ,$* for $(FUZZ_SECONDS) s)
	$(Q)mkdir -p $<.corpus
	$(Q)$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -len_control=0 \
		-artifact_prefix=$<- $<.corpus \
		$(wildcard tests/fuzz/seeds/$*) >$<.log 2>&1 || \
		{ tail -n 50 $<.log; echo '  RESULT   $* failed'; exit 1; }
	$(Q)awk '$$2 == "DONE" { print "  RESULT   $*", substr($$1, 2), "runs,", $$4, "edges" }' $<.log

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
