# Fuzzing; see tests/fuzz/fuzz.h.  For example: make -j2 fuzz ONLY='kv table' FUZZ_SECONDS=600
FUZZ_SECONDS = 60
FUZZ_BUILD = $(BUILD)/fuzz
# Further options for libFuzzer, such as -max_len=65536.
export FUZZ_FLAGS

# What calls the target: a loop over files in `make check`, libFuzzer in `make fuzz`.
FUZZ_MAIN = $(if $(LIBFUZZER),,$(call object,tests/fuzz/replay.c))

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(call object,tests/fuzz/fuzz.c) $(FUZZ_MAIN) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(LIBFUZZER)

FUZZ_RUNS = $(addprefix fuzz-,$(notdir $(call chosen,$(FUZZERS))))
.PHONY: fuzz fuzzers $(FUZZ_RUNS)
fuzz: $(FUZZ_RUNS)

fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang CXX=clang++ CFLAGS='-O1 -g' WERROR= \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		LIBFUZZER=-fsanitize=fuzzer $(FUZZ_RUNS:fuzz-%=$(FUZZ_BUILD)/tests/fuzz/%)

$(FUZZ_RUNS): fuzz-%: all fuzzers
	@$(IN_BUILD) tests/fuzz/run $(FUZZ_BUILD)/tests/fuzz/$* $(FUZZ_SECONDS)
