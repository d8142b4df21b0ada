# For example: make install PREFIX=/opt/vmtally DESTDIR=/tmp/stage

MANUAL := $(BUILD)/vmtally.1
INSTALLED := $(BUILD)/vmtally $(AGENT) $(PYTHON) $(MANUAL)

$(MANUAL): docs/vmtally.1.scd
	$(call say,MAN,$@)
	$(Q)mkdir -p $(@D) && scdoc <$< >$@

.PHONY: install deb deb-agent
install: $(INSTALLED) ## install under PREFIX (/usr/local), inside DESTDIR if that is set
	$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	$(Q)scripts/package/install.sh $(BUILD) "$(PREFIX)" "$(DESTDIR)"

deb: $(INSTALLED) ## a Debian package, under build/
	$(call install_packages,deb)
	$(Q)scripts/package/deb.sh $(BUILD) "$(or $(DEB_FOLDER),$(BUILD))"

deb-agent: ## the same without the patched interpreter, which it does not build
	$(call install_packages,wheel deb)
	$(Q)$(MAKE) $(AGAIN) $(filter-out $(PYTHON),$(INSTALLED))
	$(Q)WITHOUT_VM=1 scripts/package/deb.sh $(BUILD) "$(or $(DEB_FOLDER),$(BUILD))"
