# For example: make install PREFIX=/opt/vmtally DESTDIR=/tmp/stage

MANUAL := $(BUILD)/vmtally.1
INSTALLED := $(BUILD)/vmtally $(AGENT) $(MANUAL)
# The package takes the place of a distribution's Python, so it is built as those are.
PACKAGED_PYTHON := $(if $(filter 0,$(PGO)),$(PYTHON),$(PGO_PYTHON))

$(MANUAL): docs/vmtally.1.scd
	$(call say,MAN,$@)
	$(Q)mkdir -p $(@D) && scdoc <$< >$@

.PHONY: install deb deb-agent
install: $(INSTALLED) $(PYTHON) ## install under PREFIX (/usr/local), inside DESTDIR if that is set
	$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)VM=$(BUILD)/python scripts/package/install.sh $(BUILD) "$(PREFIX)" "$(DESTDIR)"

deb: $(INSTALLED) $(PACKAGED_PYTHON) ## a Debian package, under build/; PGO=0 is quicker to build
	$(call install_packages,deb)
	$(Q)VM=$(PACKAGED_PYTHON:%/bin/python3=%) \
		scripts/package/deb.sh $(BUILD) "$(or $(DEB_FOLDER),$(BUILD))"

deb-agent: ## the same without the patched interpreter, which it does not build
	$(call install_packages,wheel deb)
	$(Q)$(MAKE) $(AGAIN) $(INSTALLED)
	$(Q)VM= scripts/package/deb.sh $(BUILD) "$(or $(DEB_FOLDER),$(BUILD))"
