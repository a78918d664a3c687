# Installing, packaging, and the tests of both.

PREFIX ?= /usr/local
VERSION = $(shell sed -n 's/^\#define OPS_VERSION "\(.*\)"/\1/p' ops/opserve.h)
TARGET = $(DESTDIR)$(PREFIX)
FILL_IN = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|'

.PHONY: npu-packages install deb test-deploy test-image test-bare

npu-packages:
	$(NEED) $(NPU_PACKAGES)

$(BUILD)/options.man: $(BUILD)/opserve
	$< --help | sed -n '/^  --/{s/-/\\-/g; s/^  \(.*[^ ]\)   *\(.*\)/.TP\n.B \1\n\2/p}' >$@

# The server looks for drivers and the oneDNN module beside its real path, so bin/ gets a link.
install: all $(BUILD)/options.man ## install under PREFIX (/usr/local), within DESTDIR
	install -D -t $(TARGET)/lib/opserve $(BUILD)/opserve $(DRIVERS:%=$(BUILD)/opserve-driver-%) \
	    $(wildcard $(ONEDNN_MODULE))
	install -d $(TARGET)/bin $(TARGET)/lib/pkgconfig $(TARGET)/share/man/man1
	ln -sf ../lib/opserve/opserve $(TARGET)/bin/opserve
	install -m 644 $(BUILD)/libopserve.a $(TARGET)/lib
	install -m 644 $(BUILD)/libopserve.so $(TARGET)/lib/libopserve.so.0
	ln -sf libopserve.so.0 $(TARGET)/lib/libopserve.so
	install -D -m 644 -t $(TARGET)/include ops/opserve.h
	$(if $(wildcard docs),install -D -m 644 -t $(TARGET)/share/doc/opserve docs/*.*)
	$(FILL_IN) deploy/opserve.pc.in >$(TARGET)/lib/pkgconfig/opserve.pc
	$(FILL_IN) -e '/@OPTIONS@/{r $(BUILD)/options.man' -e 'd}' deploy/opserve.1.in \
	    >$(TARGET)/share/man/man1/opserve.1

PACKAGE := $(BUILD)/package/root
PACKAGED_CODE := lib/libopserve.so.0 lib/opserve/*

# The package depends on Debian's libgomp, even if the compiler has one of its own.
deb: ## make build/opserve_VERSION_ARCHITECTURE.deb, with a systemd unit
	$(NEED) $(BUILD_PACKAGES) dpkg-dev
	rm -rf $(BUILD)/package
	@$(MAKE) $(JOBS) install DESTDIR=$(PACKAGE) PREFIX=/usr
	cd $(PACKAGE)/usr && strip --strip-unneeded $(PACKAGED_CODE) && strip -g lib/libopserve.a
	install -D -m 644 -t $(PACKAGE)/usr/lib/systemd/system deploy/opserve.service
	install -d $(PACKAGE)/var/lib/opserve $(PACKAGE)/DEBIAN $(BUILD)/package/debian
	cp $(addprefix deploy/debian/,postinst prerm triggers) $(PACKAGE)/DEBIAN
	touch $(BUILD)/package/debian/control # dpkg-shlibdeps will not start without one
	depends=$$(cd $(BUILD)/package && dpkg-shlibdeps -l/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) -O $(PACKAGED_CODE:%=root/usr/%)) && \
	$(FILL_IN) -e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
	    -e "s/@DEPENDS@/$${depends#*=}/" deploy/debian/control.in >$(PACKAGE)/DEBIAN/control
	dpkg-deb --root-owner-group -z1 --build $(PACKAGE) $(BUILD)

$(VENV)/.deploy: tests/deploy/requirements.txt | $(VENV)/.installed
	$(VENV)/bin/pip install -q -r $<
	@touch $@

test-deploy: all $(VENV)/.deploy ## test the package, the manifests and a rolling restart
	$(NEED) haproxy systemd docker-compose groff-base
	@$(MAKE) deb
	$(call PYTEST,$(VENV)) tests/deploy

test-image: all $(VENV)/.installed ## build the images and test them; IMAGES="slim default npu"
	ENVS=$(ENVS) BUILD=$(BUILD) tests/deploy/images $(or $(IMAGES),slim default)

test-bare: ## follow the README on a new Debian system that has only make (as root)
	BUILD=$(BUILD) tests/deploy/bare
