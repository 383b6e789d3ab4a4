# `make fuzz`. Each fuzz_NAME.c is a libFuzzer program, linked with a sanitised build of the code that it tests.
FUZZ_SECONDS ?= 60
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

FUZZ := $(BUILD)/fuzz
FUZZ_PROGRAMS := $(FUZZERS:%=$(FUZZ)/fuzz_%)
SANITISERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# clang takes a g_autoptr lock for an unused variable.
FUZZ_CFLAGS := -O1 -gline-tables-only $(SANITISERS) -fsanitize=fuzzer-no-link -Wno-unused-variable
FUZZED_SOURCES := $(filter-out $(addprefix user/,agent/% cli/% fleet/% trace/%),$(SOURCES)) tests/unit/scene.c
FUZZED_OBJECTS := $(FUZZED_SOURCES:%.c=$(FUZZ)/%.o)

.PHONY: fuzz

fuzz:
	@scripts/install-packages build java test fuzz
	@scripts/install-jdks
	+@$(SUBMAKE) all $(WORKLOADS) $(FUZZ_PROGRAMS)
	$(BENCH) tests/fuzz/run.py --seconds $(FUZZ_SECONDS) $(FUZZ_PROGRAMS)

$(FUZZ)/%.o: %.c | $(PROFILE).h
	@mkdir -p $(@D)
	$(CLANG) $(USER_FLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<

$(FUZZ)/fuzzed.a: $(FUZZED_OBJECTS) $(PROFILE).o
	$(RM) $@ && $(AR) rcs $@ $^

$(FUZZ_PROGRAMS): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.o $(FUZZ)/fuzzed.a
	$(CLANG) $(SANITISERS) -fsanitize=fuzzer $(FUZZ_LDFLAGS) -o $@ $(filter %.o,$^) $(FUZZ)/fuzzed.a $(USER_LIBS) -lcmocka

$(FUZZ)/fuzz_vmstructs $(FUZZ)/fuzz_metadata $(FUZZ)/fuzz_survey: $(FUZZ)/tests/fuzz/overlay.o
$(FUZZ)/fuzz_vmstructs $(FUZZ)/fuzz_metadata: FUZZ_LDFLAGS := -Wl,--wrap=process_vm_readv,--wrap=thread_sample_take
$(FUZZ)/fuzz_survey: FUZZ_LDFLAGS := -Wl,--wrap=process_vm_readv,--wrap=thread_sample_take,--wrap=g_usleep,--wrap=clock_gettime
# The stand-in for the kernel is not under test.
$(FUZZ)/tests/fuzz/overlay.o: FUZZ_CFLAGS := -O2 -g

-include $(wildcard $(FUZZED_OBJECTS:.o=.d) $(FUZZ)/tests/fuzz/*.d)
