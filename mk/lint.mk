# The linters.  LINT_PATHS narrows them, as in LINT_PATHS='lib/kv cmd/kv-sort.c'.
LINT_PATHS = configure .ci cmd lib man mk share tests
# How far the analyzer follows the paths of one function.  This is its own default.
LINT_NODES = 225000
lint_files = $(shell find $(LINT_PATHS) -type f \( $(1) \))
C_FILES = $(call lint_files,-name '*.[ch]' -o -name '*.cc')
SHELL_FILES = $(call lint_files,-name '*.sh' -o -name '*.bash' -o -name '*.bats' \
	-o -path '.ci/*' -o -name run -o -name setup -o -name configure -o -name 'check-*' -o -name deb)
BATS_FILES = $(call lint_files,-name '*.bats' -o -path 'tests/cli/*.bash')
PYTHON_FILES = $(call lint_files,-name '*.py')
PAGES = $(call lint_files,-path 'man/*.[157]')

ifneq ($(filter lint,$(MAKECMDGOALS)),)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/$(LINT_NODES)/%.ok,$(filter %.c,$(C_FILES)))
-include $(TIDY_STAMPS:.ok=.d)
endif

$(BUILD)/tidy/$(LINT_NODES)/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) -std=c11 $(PREPROCESS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- -std=c11 $(PREPROCESS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(LINT_NODES) 2>/dev/null
	@touch $@

# Linking every object shows a name that is defined twice, which a tool's link may not.
$(BUILD)/whole-archive: $(BUILD)/obj/cmd/kv-sort.o $(BUILD)/libcli.a $(LIBRARY)
	$(call say,link,$@) $(CC) $(CODE) $(LDFLAGS) -o $@ -Wl,--whole-archive $^ -Wl,--no-whole-archive \
		$(FOUND_LIBS) -lstdc++ -lm

.PHONY: lint-names
lint-names: $(BUILD)/whole-archive
	@mk/check-names $(call object,$(LIB_SOURCES))

# mandoc's lowest level asks that every page referred to be installed, so it is left out.
lint: $(TIDY_STAMPS) $(if $(filter lib,$(LINT_PATHS)),lint-names)
	$(if $(C_FILES),@clang-format --dry-run -Werror $(C_FILES))
	$(if $(SHELL_FILES),@shellcheck -x $(SHELL_FILES))
	$(if $(BATS_FILES),@mk/check-assertions $(BATS_FILES))
	$(if $(PYTHON_FILES),@flake8 $(PYTHON_FILES))
	$(if $(PAGES),@mandoc -Tlint -Wwarning $(PAGES))
	@echo "lint: clean"

format:
	@clang-format -i $(C_FILES)
