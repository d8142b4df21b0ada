# Formatting, static analysis and types.

# Versions format differently, and this one is in both Debian 12 and 13.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy

CODE_FOLDERS := $(wildcard .ci bpf collector docs include probes scripts tests)
code_named = $(sort $(shell find $(CODE_FOLDERS) -type f -name '$1'))

C_FILES := $(call code_named,*.[ch])
SHELL_FILES := .ci/run $(call code_named,*.sh) $(call code_named,*.bash) \
	$(addprefix scripts/package/,postinst prerm postrm)
SCRIPT_FILES := $(call code_named,*.js)
PYTHON_FILES := $(call code_named,*.py) $(call code_named,*.pyi)

# One target a file, so that -j spreads the slowest check over the processors.
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))
TIDIED := $(BUILD)/passed/$(notdir $(CLANG_TIDY))
# The analyzer would not believe that a system function, here libbpf's, frees a skeleton.
TIDY_FLAGS = $(COLLECTOR_CFLAGS) --no-system-header-prefix=bpf/
tidy/bpf/%: TIDY_FLAGS = $(BPF_CFLAGS)
PYTHON_INCLUDE := $(BUILD)/python/include/python3.13
tidy/probes/runtime/%: TIDY_FLAGS = -std=c11 -Wall -D_GNU_SOURCE -Iinclude -Iprobes
# It is for gcc, and only ctypes calls it.
tidy/tests/sample/programs/native.c: TIDY_FLAGS += -Wno-unknown-attributes -Wno-missing-prototypes
IN_CPYTHON := tidy/probes/vm/% tidy/probes/python/% tidy/tests/vm/guests/switcher.c \
	tidy/scripts/bench/nothing.c \
	$(addprefix tidy/tests/sample/programs/,garbage.c alike.c)
$(filter $(IN_CPYTHON),$(TIDY_TARGETS)): TIDY_FLAGS = -std=c11 -Wall -DPy_BUILD_CORE -DWITH_VMTALLY \
	-Iinclude -Iprobes -Icollector -Ibpf -I$(BUILD)/gen \
	$(addprefix -isystem $(PYTHON_INCLUDE),/ /internal /internal/mimalloc)
$(patsubst tidy/%,$(TIDIED)/%.passed,$(filter $(IN_CPYTHON),$(TIDY_TARGETS))): $(PYTHON)

.PHONY: lint lint-format lint-tidy lint-shell lint-python lint-js format $(TIDY_TARGETS)
lint: lint-format lint-shell lint-python lint-js lint-tidy ## the formatter, linters and type checker

lint-format:
	$(call say,FORMAT,$(words $(C_FILES)) C files)
	$(Q)$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-shell:
	$(call say,SHELL,$(words $(SHELL_FILES)) scripts)
	$(Q)shellcheck -x $(SHELL_FILES)

lint-python:
	$(call say,PYTHON,$(words $(PYTHON_FILES)) files)
	$(Q)$(HOST_PYTHON) -m flake8 $(PYTHON_FILES)
	$(Q)$(HOST_PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy \
		$(filter-out tests/%,$(PYTHON_FILES))

# Debian's ESLint finds its modules so, under any Node.js.
lint-js:
	$(call say,ESLINT,$(words $(SCRIPT_FILES)) files)
	$(Q)NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix $(SCRIPT_FILES)

lint-tidy: $(TIDY_TARGETS)

# A file passes until it, a header or the settings change. Its flags come down from tidy/FILE.
$(TIDY_TARGETS): tidy/%: $(TIDIED)/%.passed
$(TIDIED)/%.passed: % $(filter %.h,$(C_FILES)) $(SKELETONS) $(TABLES) $(MIDDLEWARE) \
	$(wildcard scripts/make/*.mk) $(shell command -v $(CLANG_TIDY)) \
	$(shell find .clang-tidy $(CODE_FOLDERS) -name .clang-tidy)
	$(call say,TIDY,$*)
	$(Q)$(CLANG_TIDY) --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics
	$(Q)mkdir -p $(@D) && touch $@

format: ## format the C files in place
	$(Q)$(CLANG_FORMAT) -i $(C_FILES)
