# vmtally. `make help` lists the targets; V=1 shows each command.

CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
HOST_PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
BUILD ?= build

Q := $(if $(filter 1,$(V)),,@)
say = @printf '  %-8s %s\n' '$1' '$2'

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean
all: ## the collector and the patched VM

include scripts/make/source.mk
include scripts/make/collector.mk
include scripts/make/python.mk
-include $(filter-out %/source.mk %/collector.mk %/python.mk,$(wildcard scripts/make/*.mk))

all: $(BUILD)/vmtally $(PYTHON)

clean: ## remove build/; the cache of CPython builds stays
	$(Q)rm -rf $(BUILD)
