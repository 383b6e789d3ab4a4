# The ways to get jleakbpf onto another machine. None of them installs a Debian package.
PREFIX ?= /usr/local
STATIC := $(BUILD)/static/jleakbpf
IMAGE := $(BUILD)/jleakbpf-image.tar
IMAGES := $(BUILD)/jleakbpf-images.tar
ARCHITECTURE := $(subst x86_64,amd64,$(PROCESSOR))
# Only the machine's own libraries tell a package what it depends on.
PROGRAM := $(if $(CROSS),$(STATIC),$(BUILD)/jleakbpf)

# A store of its own leaves the user's images alone, and vfs needs no overlay mounts.
IMAGE_STORE := $(abspath $(BUILD)/image-store)
BUILDAH = buildah --root $(IMAGE_STORE)/root --runroot $(IMAGE_STORE)/run --storage-driver vfs

INSTALLED_PROGRAM = $(DESTDIR)$(PREFIX)/bin/jleakbpf
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man8/jleakbpf.8
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/jleakbpf
INSTALLED_UNIT = $(DESTDIR)$(PREFIX)/lib/systemd/system/jleakbpf.service

.PHONY: install uninstall static deb image images arm64-root arm64-static

install: $(PROGRAM)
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

deb: $(PROGRAM)
	$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/jleakbpf
	DEB_HOST_ARCH=$(ARCHITECTURE) STRIP=$(TOOL_PREFIX)strip \
		packaging/make-deb $(VERSION) $(BUILD)/deb $(BUILD)/jleakbpf_$(VERSION)_$(ARCHITECTURE).deb

BUILD_IMAGE = $(BUILDAH) build --quiet --isolation chroot --pull-never --file deploy/Containerfile

image: $(IMAGE)

$(IMAGE): deploy/Containerfile $(STATIC)
	rm -rf $@ $(IMAGE_STORE)
	$(BUILD_IMAGE) --arch $(ARCHITECTURE) --tag jleakbpf:$(VERSION) $(dir $(STATIC))
	$(BUILDAH) push --quiet jleakbpf:$(VERSION) oci-archive:$@:localhost/jleakbpf:$(VERSION)
	rm -rf $(IMAGE_STORE)

# One archive for both architectures, made on x86-64.
images: $(STATIC) arm64-static
	rm -rf $(IMAGES) $(IMAGE_STORE)
	$(BUILD_IMAGE) --arch amd64 --manifest jleakbpf:$(VERSION) $(dir $(STATIC))
	$(BUILD_IMAGE) --arch arm64 --manifest jleakbpf:$(VERSION) $(BUILD)/arm64/static
	$(BUILDAH) manifest push --quiet --all jleakbpf:$(VERSION) oci-archive:$(IMAGES):localhost/jleakbpf:$(VERSION)
	rm -rf $(IMAGE_STORE)

arm64-static: arm64-root
	$(MAKE) --no-print-directory CROSS=arm64 BUILD=$(BUILD)/arm64 static

arm64-root: $(CACHE)/arm64/vmlinuz

$(CACHE)/arm64/vmlinuz:
	scripts/fetch-root $(@D)
