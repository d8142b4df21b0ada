# cmocka tests of the collector's parts: each tests/unit/test_*.c is one program.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/libvmtally.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COLLECTOR_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

# For the tests of blocks that no running process has.
$(BUILD)/decode-block: $(BUILD)/obj/tests/released/decode_block.o $(BUILD)/libvmtally.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COLLECTOR_LIBS)

.PHONY: unit-test
unit-test: $(UNIT_TESTS:$(BUILD)/unit/%=unit/%) ## the C unit tests

unit/%: $(BUILD)/unit/%
	$(call say,UNIT,$*)
	$(Q)$< >$<.log 2>&1 || { cat $<.log; exit 1; }

-include $(wildcard $(BUILD)/obj/tests/unit/*.d $(BUILD)/obj/tests/released/*.d)
