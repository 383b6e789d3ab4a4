# The ways to get jleakbpf onto another machine. None of them installs a Debian package.
PREFIX ?= /usr/local
STATIC := $(BUILD)/static/jleakbpf
IMAGE := $(BUILD)/jleakbpf-image.tar

# A store of its own leaves the user's images alone, and vfs needs no overlay mounts.
IMAGE_STORE := $(abspath $(BUILD)/image-store)
BUILDAH = buildah --root $(IMAGE_STORE)/root --runroot $(IMAGE_STORE)/run --storage-driver vfs

INSTALLED_PROGRAM = $(DESTDIR)$(PREFIX)/bin/jleakbpf
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man8/jleakbpf.8
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/jleakbpf
INSTALLED_UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/jleakbpf.service

.PHONY: install uninstall static deb image

install: $(BUILD)/jleakbpf
	install -D -m 755 $< "$(INSTALLED_PROGRAM)"
	install -D -m 644 packaging/jleakbpf.8 "$(INSTALLED_MANUAL)"
	install -D -m 644 packaging/jleakbpf.bash "$(INSTALLED_COMPLETION)"
	install -D -m 644 deploy/systemd/jleakbpf.service "$(INSTALLED_UNIT)"
	sed -i 's|/usr/local/bin/|$(PREFIX)/bin/|' "$(INSTALLED_UNIT)"

uninstall:
	rm -f "$(INSTALLED_PROGRAM)" "$(INSTALLED_MANUAL)" "$(INSTALLED_COMPLETION)" "$(INSTALLED_UNIT)"

static: $(STATIC)

# The linker warns of each function that could load a name service; static_nss.c sees that none does.
$(STATIC): $(filter-out %/symbol_server.o,$(OBJECTS)) $(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/*.c))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $^ \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)) -liberty -lm

deb: $(BUILD)/jleakbpf
	$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/jleakbpf
	packaging/make-deb $(VERSION) $(BUILD)/deb $(BUILD)/jleakbpf_$(VERSION)_amd64.deb

image: $(IMAGE)

$(IMAGE): deploy/Containerfile $(STATIC)
	rm -rf $@ $(IMAGE_STORE)
	$(BUILDAH) build --quiet --isolation chroot --pull-never --file $< --tag jleakbpf:$(VERSION) $(dir $(STATIC))
	$(BUILDAH) push --quiet jleakbpf:$(VERSION) oci-archive:$@:localhost/jleakbpf:$(VERSION)
	rm -rf $(IMAGE_STORE)
