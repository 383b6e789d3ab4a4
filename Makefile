# `make` only builds. The targets that install packages or need root are in tests/targets.mk.
VERSION := 0.1.0
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jleakbpf

# CROSS=arm64 builds against the Debian that `make arm64-root` unpacks.
ifeq ($(CROSS),arm64)
SYSROOT ?= $(CACHE)/arm64
BUILD ?= build/arm64
TOOL_PREFIX := aarch64-linux-gnu-
CC := $(TOOL_PREFIX)gcc --sysroot=$(SYSROOT)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
else ifdef CROSS
$(error CROSS can only be arm64. Leave it out to build for this machine)
endif

BUILD ?= build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
LIBRARIES := libbpf libelf libdw glib-2.0 jansson capstone sqlite3 zlib libprotobuf-c libevent

TRIPLET := $(shell $(CC) -dumpmachine)
PROCESSOR := $(subst aarch64,arm64,$(firstword $(subst -, ,$(TRIPLET))))
TARGET_FLAG := -D__TARGET_ARCH_$(PROCESSOR:_64=)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Werror
USER_FLAGS = -std=gnu11 -fsigned-char $(TARGET_FLAG) -D_GNU_SOURCE -DJLEAKBPF_VERSION='"$(VERSION)"' $(WARNINGS) -Iuser -I. -isystem $(BUILD) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
USER_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES) libdebuginfod) -liberty -lm
# v3 brings the atomic instructions that return a value.
BPF_FLAGS = -std=gnu11 -target bpf -mcpu=v3 -O2 -g $(TARGET_FLAG) -Wall -Wextra -Wno-unused-parameter -Werror \
	-I. -Ivmlinux -idirafter $(SYSROOT)/usr/include/$(TRIPLET)

SOURCES := $(filter-out user/target/arch/%,$(wildcard user/*/*.c user/*/*/*.c)) user/target/arch/$(PROCESSOR).c
PROFILE := $(BUILD)/profile.pb-c
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(PROFILE).o
RUNTIMES := hotspot openj9
SKELETONS := $(RUNTIMES:%=$(BUILD)/%.skel.h)

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(BUILD)/jleakbpf

$(BUILD)/jleakbpf: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(USER_LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(RUNTIMES:%=$(BUILD)/user/%/probing/object.o): $(BUILD)/user/%/probing/object.o: $(BUILD)/%.skel.h

$(PROFILE).c $(PROFILE).h &: user/output/pprof/profile.proto
	@mkdir -p $(BUILD)
	protoc-c --proto_path=$(<D) --c_out=$(BUILD) $(<F)

$(PROFILE).o: $(PROFILE).c
	$(CC) $(USER_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/user/output/pprof/pprof.o tidy/user/output/pprof/pprof.c: $(PROFILE).h

$(BUILD)/user/output/html/assets.o: $(wildcard $(addprefix user/output/html/*.,html css js))

$(RUNTIMES:%=$(BUILD)/%.bpf.o): $(BUILD)/%.bpf.o: bpf/%/probes.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -I$(<D) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.debug $<
	$(BPFTOOL) gen object $@ $@.debug

$(SKELETONS): $(BUILD)/%.skel.h: $(BUILD)/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(RUNTIMES:%=$(BUILD)/%.bpf.d)
-include packaging/targets.mk
-include tests/targets.mk
-include tests/guest/targets.mk
