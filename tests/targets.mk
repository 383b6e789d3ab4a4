# Tests, linters, the demo and the benchmarks. Each installs what it lacks and then starts a second make,
# because the Makefile looks for bpftool and the libraries as it is read.
PYTHON ?= /usr/bin/python3
WORKERS ?= 3
PYTEST_FLAGS ?=
BENCH_FLAGS ?=
ASPROF ?=
VERDICT_RUNS ?= 20

JAVAC := javac --release 8 -Xlint:all,-options -Werror
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
WORKLOADS := $(BUILD)/workloads/workloads/Driver.class
SERVER_WORKLOADS := $(BUILD)/servers/workloads/WebServer.class
TOMCAT_JARS := annotations-api api catalina coyote jaspic-api jni juli servlet-api util util-scan
LIBRARY_JARS := h2 zookeeper jna sqlite-jdbc netty-buffer netty-common netty-transport jctools-core rhino commons-compress HikariCP \
	httpclient httpcore commons-logging
SERVERS_PATH := $(subst $() ,:,$(strip $(abspath $(BUILD)/servers) $(TOMCAT_JARS:%=/usr/share/java/tomcat10-%.jar) \
	$(LIBRARY_JARS:%=/usr/share/java/%.jar) /usr/share/maven-repo/org/apache/lucene/lucene-core/8.x/lucene-core-8.x.jar))
DEMO := $(BUILD)/demo/com/acme/shop/Shop.class
EMPTY_PROBE := $(BUILD)/tests/bench/empty_probe
BENCHMARKS := $(addprefix bench-,throughput loops pauses scale capture dtrace cycles native neighbour survey why agent)

C_FILES := $(wildcard bpf/*.[ch] bpf/*/*.[ch] bpf/*/*/*.[ch] bpf/*/*/*/*.[ch] vmlinux/*.h user/*/*.[ch] user/*/*/*.[ch] tests/*/*.[ch] \
	packaging/*.c)
TIDY_BPF := $(RUNTIMES:%=tidy/bpf/%/probes.bpf.c)
TIDY_USER := $(addprefix tidy/,$(wildcard user/*/*.c user/*/*/*.c tests/*/*.c packaging/*.c))
SUBMAKE = $(MAKE) --no-print-directory --output-sync=target $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
# With sudo's variables whole, jleakbpf would start the tests' programs as a user who cannot reach their files.
HARNESS_ENV = SUDO_GID= JLEAKBPF=$(abspath $(BUILD)/jleakbpf) JLEAKBPF_WORKLOADS=$(abspath $(BUILD)/workloads) \
	JLEAKBPF_SERVERS=$(SERVERS_PATH) PYTHONDONTWRITEBYTECODE=1
PYTEST = $(HARNESS_ENV) $(PYTHON) -m pytest -n $(WORKERS)
BENCH = $(HARNESS_ENV) PYTHONPATH=tests $(PYTHON)

.PHONY: test unit-test e2e-test sweep verdict-sweep storm-test survey-test servers-test libraries-test deploy-test \
	builds-test build-tools-test manual-test fresh-debian-test safety-test soak-test sanitize-test e2e-setup servers-setup demo \
	bench $(BENCHMARKS) probe-setup \
	lint linters lint-format lint-shell lint-python lint-javascript $(TIDY_BPF) $(TIDY_USER)

test:
	@$(MAKE) --no-print-directory unit-test
	@$(MAKE) --no-print-directory e2e-test

unit-test:
	@scripts/install-packages build test
	+@$(SUBMAKE) $(UNIT_PROGRAMS)
	@status=0; for program in $(UNIT_PROGRAMS); do $$program || status=1; done; exit $$status

e2e-test: e2e-setup
	$(PYTEST) tests/e2e -m 'not sweep' $(PYTEST_FLAGS)

sweep: servers-setup
	$(PYTEST) tests/e2e $(PYTEST_FLAGS)

verdict-sweep: e2e-setup
	VERDICT_RUNS=$(VERDICT_RUNS) $(PYTEST) tests/e2e/test_verdicts.py $(PYTEST_FLAGS)

storm-test: e2e-setup
	STORM_SECONDS=60 $(PYTEST) tests/e2e/test_concurrent.py -k storm -rP $(PYTEST_FLAGS)

survey-test: servers-setup
	SURVEYS=100 $(PYTEST) tests/e2e/test_survey.py -rP $(PYTEST_FLAGS)

builds-test: e2e-setup
	@scripts/install-jdks $$(cat tests/fixtures/builds.txt)
	$(BENCH) tests/harness/vmstructs.py tests/fixtures/vmstructs
	$(PYTEST) tests/e2e/test_builds.py $(PYTEST_FLAGS)

servers-test: servers-setup
	$(PYTEST) tests/e2e/test_servers.py -rP $(PYTEST_FLAGS)

libraries-test: servers-setup
	$(PYTEST) tests/e2e/test_libraries.py $(PYTEST_FLAGS)

build-tools-test: e2e-setup
	@scripts/install-packages build-tools
	BUILD_RUNS=10 $(PYTEST) tests/e2e/test_build_tools.py $(PYTEST_FLAGS)

deploy-test:
	@scripts/install-packages build java test packaging deploy
	@scripts/install-servers
	+@$(SUBMAKE) all image $(WORKLOADS)
	JLEAKBPF_IMAGE=$(abspath $(IMAGE)) $(PYTEST) tests/deploy --dist loadfile $(PYTEST_FLAGS)

manual-test: e2e-setup
	$(PYTEST) tests/e2e/test_manual.py tests/e2e/test_symptoms.py $(PYTEST_FLAGS)

# The README's own lines build and test. PYTEST_FLAGS narrows only its `make test`.
fresh-debian-test:
	@scripts/install-packages debootstrap
	WORKERS=$(WORKERS) PYTEST_FLAGS="$(PYTEST_FLAGS)" scripts/in-fresh-debian \
		'eval "$$(grep "^sudo make " README.md)"; jleakbpf --version; sudo make manual-test PYTEST_FLAGS=-rP'

safety-test: e2e-setup
	$(PYTEST) tests/e2e/test_safety.py tests/e2e/test_overload.py tests/e2e/test_exec.py tests/e2e/test_stops.py \
		tests/e2e/test_paths.py -rP $(PYTEST_FLAGS)

soak-test: e2e-setup
	SOAK_SECONDS=1800 $(PYTEST) tests/e2e/test_soak.py -n 0 -s $(PYTEST_FLAGS)

# With gcc's shared libraries, UBSan ignores log_path.
sanitize-test:
	scripts/fail-on-sanitizer-report $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer' \
		LDFLAGS='-static-libasan -static-libubsan'

e2e-setup:
	@scripts/install-packages build java test readers packaging
	@scripts/install-jdks
	+@$(SUBMAKE) all $(WORKLOADS)

servers-setup: e2e-setup
	@scripts/install-packages servers
	+@$(SUBMAKE) $(SERVER_WORKLOADS)

demo:
	@scripts/install-packages build java
	+@$(SUBMAKE) --silent all $(DEMO)
	@demo/run $(BUILD)/jleakbpf $(BUILD)/demo

# One after another, even under -j: each would disturb the others' timing.
bench:
	@$(MAKE) --no-print-directory -j1 $(BENCHMARKS) BENCH_FLAGS=

$(BENCHMARKS): e2e-setup
	$(BENCH) $(filter %.py,$^) $(BENCH_OPERANDS) $(BENCH_FLAGS)

bench-throughput: tests/bench/throughput.py servers-setup
bench-loops: tests/bench/loops.py
bench-pauses: tests/bench/pauses.py
bench-throughput bench-loops: BENCH_OPERANDS = $(ASPROF:%=--async-profiler %)
bench-scale: tests/bench/scale.py
bench-capture: tests/bench/capture_cost.py probe-setup
bench-capture: BENCH_OPERANDS = $(EMPTY_PROBE)
bench-dtrace: tests/bench/dtrace_cost.py
bench-cycles: tests/bench/cycle_cost.py
bench-native: tests/bench/native_cost.py
bench-neighbour: tests/bench/neighbour.py
bench-survey: tests/bench/survey_cost.py
bench-why: tests/bench/why_scale.py
bench-agent: tests/bench/agent_cost.py

probe-setup: e2e-setup
	+@$(SUBMAKE) $(EMPTY_PROBE)

lint:
	@scripts/install-packages build java test lint
	+@$(SUBMAKE) --keep-going linters

# Java is linted as it is compiled.
linters: lint-format lint-shell lint-python lint-javascript $(WORKLOADS) $(DEMO) $(TIDY_BPF) $(TIDY_USER)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck scripts/* packaging/make-deb packaging/*.bash demo/run .ci/run

lint-python:
	@$(PYTHON) -m flake8 --config tests/.flake8 tests

# Only Debian's own Node.js knows where Debian keeps eslint's modules.
lint-javascript:
	@NODE_PATH=/usr/share/nodejs eslint --format unix user/output/html

$(TIDY_BPF): tidy/%: %
	@clang-tidy --quiet $< -- $(BPF_FLAGS) -I$(<D) -fno-caret-diagnostics

$(TIDY_USER): tidy/%: % $(SKELETONS)
	@clang-tidy --quiet $< -- $(USER_FLAGS) -fno-caret-diagnostics

$(UNIT_PROGRAMS): %: %.o $(UNIT_SUPPORT:%.c=$(BUILD)/%.o) $(filter-out %/cli/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(USER_LIBS) -lcmocka

$(BUILD)/tests/unit/test_layouts: override LDFLAGS += -Wl,--wrap=vm_expect,--wrap=vm_forgive,--wrap=vm_flag

$(EMPTY_PROBE): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(USER_LIBS)

$(WORKLOADS): $(wildcard tests/workloads/*.java)
	$(JAVAC) -d $(BUILD)/workloads $^

# Tomcat 10 needs Java 11. Its jars' manifests name files that Debian leaves out.
$(SERVER_WORKLOADS): $(wildcard tests/workloads/servers/*.java) $(WORKLOADS)
	javac --release 11 -Xlint:all,-path,-classfile -Werror -cp $(SERVERS_PATH):$(BUILD)/workloads -d $(BUILD)/servers \
		$(filter %.java,$^)

$(DEMO): $(wildcard demo/*.java)
	$(JAVAC) -d $(BUILD)/demo $^

include tests/fuzz/fuzz.mk

-include $(wildcard $(BUILD)/tests/*/*.d)
