# CPython's source. `make CPYTHON=3.13.5` picks a release from scripts/build/releases.txt.

# What depends on $(call choice,VARIABLE) is made again when that variable changes. The phony
# prerequisite is needed because .SECONDARY excuses a missing file.
choice = $(BUILD)/$1-$(filter-out 0,$($1)).choice
.PHONY: chosen
CHOICES := $(foreach name,CPYTHON PGO REFCOUNTS,$(call choice,$(name)))
$(filter-out $(wildcard $(BUILD)/*.choice),$(CHOICES)): chosen
	$(Q)mkdir -p $(@D) && rm -f $(@D)/$(firstword $(subst -, ,$(@F)))-*.choice && touch $@

# A copy, so that everything in one build folder is made from the same release.
TARBALL := $(BUILD)/Python.tar.xz
$(TARBALL): scripts/build/releases.txt $(call choice,CPYTHON)
	$(Q)tarball=$$(scripts/build/fetch-cpython.sh $(CPYTHON)) && cp "$$tarball" $@
