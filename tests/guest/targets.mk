# Tests on other kernels, in an emulated machine.
KERNELS ?= 6.1 6.12 6.18
# The operands of fetch-kernel. The cloud kernels cannot mount the host's folders.
KERNEL_PACKAGE_6.1 := linux-image-amd64
KERNEL_PACKAGE_6.12 := linux-image-6.12-amd64
KERNEL_PACKAGE_6.18 := 'linux-image-6\.18\.[0-9]+\+deb13-amd64' trixie-backports
KERNEL_PACKAGE_5.10 := linux-image-amd64 bullseye
GUEST_CPUS_arm64 := 2
GUEST_CPUS_6.18 := 2

# $(call in_guest,KERNEL) COMMAND, where KERNEL may be arm64. Emulation is slow, hence the deadline.
in_guest = GUEST_CPUS=$(GUEST_CPUS_$(1)) GUEST_SHARES=$(CACHE):$(abspath $(BUILD)) \
	tests/guest/boot $(CACHE)/$(if $(filter arm64,$(1)),,linux)$(1) \
	env $(HARNESS_ENV) XDG_CACHE_HOME=$(dir $(CACHE)) CI=$(CI) DEADLINE_S=600
GUEST_PYTEST = $(PYTHON) -m pytest -p no:xdist --color=no -v

.PHONY: old-kernel-test arm64-test kernel-test kubelet-test guest-setup lint-guest lint-btf

kernel-test: guest-setup $(KERNELS:%=$(CACHE)/linux%/vmlinuz)
	@status=0; $(foreach kernel,$(KERNELS), \
		$(call in_guest,$(kernel)) $(GUEST_PYTEST) tests/guest/test_kernel.py $(PYTEST_FLAGS) || status=1;) \
	exit $$status

old-kernel-test: guest-setup $(CACHE)/linux5.10/vmlinuz
	@$(call in_guest,5.10) $(GUEST_PYTEST) tests/guest/test_old_kernel.py $(PYTEST_FLAGS)

arm64-test: guest-setup
	@scripts/install-packages arm64
	+@$(SUBMAKE) arm64-static
	@$(call in_guest,arm64) JLEAKBPF=$(abspath $(BUILD))/arm64/static/jleakbpf \
		$(GUEST_PYTEST) tests/guest/test_arm64.py $(PYTEST_FLAGS)

kubelet-test: guest-setup $(CACHE)/linux6.12/vmlinuz
	@scripts/install-packages deploy
	@tests/guest/fetch-kubelet $(CACHE)
	+@$(SUBMAKE) image
	@$(call in_guest,6.12) JLEAKBPF_GUEST=1 JLEAKBPF_IMAGE=$(abspath $(IMAGE)) \
		$(GUEST_PYTEST) tests/guest/test_kubelet.py $(PYTEST_FLAGS)

guest-setup:
	@scripts/install-packages build java test guest
	@scripts/install-jdks
	+@$(SUBMAKE) all $(WORKLOADS)

$(CACHE)/linux%/vmlinuz: | guest-setup
	@tests/guest/fetch-kernel $(@D) $(KERNEL_PACKAGE_$*)

linters: lint-guest lint-btf

lint-guest:
	@shellcheck tests/guest/boot tests/guest/init tests/guest/fetch-*

# The pieces of a split struct have names such as budget.0.
lint-btf: $(RUNTIMES:%=$(BUILD)/%.bpf.o)
	@! for object in $^; do $(BPFTOOL) btf dump file $$object; done | grep -E "VAR '[^']+\.[0-9]+'" || \
		{ echo "Linux 6.1 refuses these pieces of a static struct. Leave out static." >&2; exit 1; }
