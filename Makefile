# make [all]   build the tools into build/bin      make setup   install what the other goals need
# make check   run the tests                       make lint    run the formatters and linters
# make demo    run one small job of each family    make bench   measure against the peers
# make fuzz    fuzz the parsers                    make install, uninstall, dist, deb, clean, format
VERSION = 2.0.0
BUILD = build

# Each family's lib/*/family.mk adds to these: its Debian packages, by the goal that needs them.
PACKAGES = build-essential pkg-config gnuplot-nox fonts-dejavu-core parallel rsync
CHECK_PACKAGES = bats libcmocka-dev locales man-db git procps util-linux iproute2 \
	python3-numpy python3-h5py python3-astropy python3-pil zstd xz-utils bzip2
LINT_PACKAGES = clang clang-format clang-tidy libcmocka-dev shellcheck mandoc flake8
BENCH_PACKAGES = hyperfine time
DEB_PACKAGES = debhelper git
FUZZ_PACKAGES = clang libclang-rt-dev

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# The other goals wait for a second make, which sees the libraries that setup has installed.
include $(wildcard lib/*/family.mk)
LATER = $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup $(LATER)
setup:
	@mk/setup $(sort $(PACKAGES) $(shell ./configure --packages) \
		$(if $(filter check fuzz,$(LATER)),$(CHECK_PACKAGES)) \
		$(if $(filter fuzz,$(LATER)),$(FUZZ_PACKAGES)) \
		$(if $(filter lint format,$(LATER)),$(LINT_PACKAGES)) \
		$(if $(filter deb,$(LATER)),$(DEB_PACKAGES)) \
		$(if $(filter bench,$(LATER)),$(BENCH_PACKAGES)))
	$(if $(LATER),$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) $(LATER))
$(LATER): setup
	@:

else

.PHONY: all check demo bench lint format install uninstall dist deb clean
all:

ifeq ($(filter clean dist deb,$(MAKECMDGOALS)),)
include config.mk
endif
# What is given to one run of make, such as DESTDIR, must not stay in config.mk for all the others.
PASSING = $(foreach name,CFLAGS PREFIX DESTDIR,$(if $(filter command,$(origin $(name))),-u $(name)))
config.mk: configure
	$(if $(wildcard $@),./configure --again,env $(PASSING) ./configure)

TOOLS = $(patsubst cmd/%.c,%,$(wildcard cmd/kv-*.c))
FOLDERS = base kv run table image $(FAMILIES)
include $(wildcard $(FAMILIES:%=lib/%/family.mk))

# A shared source file whose name starts with an optional library's is built only with it.
ABSENT = $(filter-out $(FOUND:cfitsio=fits),hdf5 fits geotiff tiff cbf openblas)
LIB_SOURCES := $(sort $(shell find $(FOLDERS:%=lib/%) -name '*.c' -o -name '*.cc'))
LIB_SOURCES := $(foreach file,$(LIB_SOURCES),$(if $(filter $(ABSENT:=%),$(notdir $(file))),,$(file)))
LEFT_OUT = $(filter-out $(FOLDERS),$(notdir $(wildcard lib/*)))
CLI_SOURCES := $(filter-out $(foreach name,$(LEFT_OUT),cmd/common/$(name)_%),$(wildcard cmd/common/*.c))
TOOL_SOURCES := $(wildcard $(TOOLS:%=cmd/%.c))
UNIT_SOURCES := $(wildcard $(FOLDERS:%=tests/unit/%_*.c))
HELPER_SOURCES := $(wildcard $(FOLDERS:%=tests/bench/%_*.c) $(FOLDERS:%=tests/cli/%_*.c))
FUZZ_SOURCES := $(wildcard $(FOLDERS:%=tests/fuzz/%_*.c))
object = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

PROGRAMS = $(TOOL_SOURCES:cmd/%.c=$(BUILD)/bin/%)
UNITS = $(UNIT_SOURCES:%.c=$(BUILD)/%)
HELPERS = $(HELPER_SOURCES:%.c=$(BUILD)/%)
FUZZERS = $(FUZZ_SOURCES:%.c=$(BUILD)/%)
LIBRARY = $(BUILD)/libsluice.a

WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers
C_WARNINGS = $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
DEFINES := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DSLUICE_VERSION='"$(VERSION)"' \
	$(addprefix -DHAVE_,$(shell echo $(FOUND) $(FAMILIES) | tr a-z A-Z))
PREPROCESS = -Ilib -Icmd $(DEFINES) $(FOUND_INCLUDES) $(CPPFLAGS)
# No fused multiply-add unless the code asks for one, so that plain loops round alike everywhere.
CODE = -pthread -ffp-contract=off -fno-math-errno $(CFLAGS) $(SANITIZE)
# A short line for each file; V=1 shows the commands, and make -s nothing.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(if $(filter 1,$(V))$(SILENT),,@printf '%-5s %s\n' '$(1)' '$(2)';)
LINK = $(call say,link,$@) $(CC) $(CODE) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(FOUND_LIBS) -lstdc++ -lm

all: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c config.mk
	@mkdir -p $(@D)
	$(call say,cc,$<) $(CC) -std=c11 $(PREPROCESS) \
		$(if $(filter tests/%,$<),-Wall,$(C_WARNINGS) $(WERROR)) $(CODE) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.cc config.mk
	@mkdir -p $(@D)
	$(call say,c++,$<) $(CXX) -std=c++17 -fno-exceptions $(PREPROCESS) \
		$(WARNINGS) $(WERROR) $(CODE) -MMD -MP -c -o $@ $<

$(BUILD)/obj/lib/run/scripts.o: lib/run/task.bash

$(LIBRARY): $(call object,$(LIB_SOURCES))
$(BUILD)/libcli.a: $(call object,$(CLI_SOURCES))
$(LIBRARY) $(BUILD)/libcli.a:
	@rm -f $@
	$(call say,ar,$@) $(AR) qcs $@ $^

$(PROGRAMS): $(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

$(UNITS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -lcmocka

$(HELPERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

$(BUILD)/tests/cli/cut_input.so: tests/cli/cut_input.c
	@mkdir -p $(@D)
	$(call say,cc,$<) $(CC) -std=c11 -D_GNU_SOURCE -Wall -shared -fPIC -o $@ $< -ldl

# ONLY narrows check, demo, bench and fuzz to the names that start with one of its words: ONLY=xpcs.
# EXCEPT leaves names out in the same way.
is_chosen = $(filter-out $(EXCEPT:=%),$(filter $(or $(ONLY:=%),%),$(notdir $(1))))
chosen = $(foreach file,$(1),$(if $(call is_chosen,$(file)),$(file)))
BATS = $(FOLDERS:%=tests/cli/%_*.bats)
IN_BUILD = PATH="$(abspath $(BUILD))/bin:$$PATH" SLUICE_BUILD="$(abspath $(BUILD))"

check: all $(BUILD)/tests/cli/cut_input.so $(filter $(BUILD)/tests/cli/%,$(HELPERS)) \
		$(call chosen,$(UNITS) $(HELPERS) $(FUZZERS))
	@$(IN_BUILD) tests/run $(call chosen,$(sort $(wildcard $(BATS))) $(UNITS) $(FUZZERS))

# XPCS comes last, so that its result is what stays on the screen.
DEMOS = $(filter-out xpcs,$(FAMILIES)) $(filter xpcs,$(FAMILIES))
demo: all
	@mkdir -p $(BUILD)/demo
	@for script in $(abspath $(call chosen,$(wildcard $(DEMOS:%=share/demo/%.sh)))); do \
		(export $(IN_BUILD) && cd $(BUILD)/demo && "$$script") || exit; done
	@echo "The results are in $(BUILD)/demo."

bench: all $(call chosen,$(HELPERS))
	@for script in $(call chosen,$(wildcard $(FOLDERS:%=tests/bench/%.sh))); do \
		$(IN_BUILD) "$$script" || exit; done

include mk/lint.mk mk/install.mk mk/fuzz.mk

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call object,$(LIB_SOURCES) $(CLI_SOURCES) $(TOOL_SOURCES) \
	$(UNIT_SOURCES) $(HELPER_SOURCES) $(wildcard tests/fuzz/*.c)))

endif
