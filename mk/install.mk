# Installing and packing.
# Shells leave the ~ of --prefix=~/.local alone.
override PREFIX := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
DATADIR = $(PREFIX)/share/sluice
COMPLETIONDIR = $(PREFIX)/share/bash-completion/completions

NAMES = $(notdir $(PROGRAMS))
MANUAL = $(wildcard $(NAMES:%=man/%.1) man/*.5 man/*.7)
RECIPES = $(wildcard share/make/*)
DIST = sluice-$(VERSION).tar.gz

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	for section in 1 5 7; do install -d "$(DESTDIR)$(MANDIR)/man$$section" || exit; done
	for page in $(MANUAL); do install -m 644 $$page "$(DESTDIR)$(MANDIR)/man$${page##*.}" || exit; done
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/make" $(RECIPES)
	install -D -m 644 share/completion/sluice.bash "$(DESTDIR)$(DATADIR)/completion.bash"
	install -d "$(DESTDIR)$(COMPLETIONDIR)"
	for name in $(NAMES); do ln -sfr "$(DESTDIR)$(DATADIR)/completion.bash" \
		"$(DESTDIR)$(COMPLETIONDIR)/$$name" || exit; done

uninstall:
	for name in $(NAMES); do rm -f "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(COMPLETIONDIR)/$$name"; done
	for page in $(notdir $(MANUAL)); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	for recipe in $(notdir $(RECIPES)); do rm -f "$(DESTDIR)$(DATADIR)/make/$$recipe"; done
	rm -f "$(DESTDIR)$(DATADIR)/completion.bash"
	for folder in "$(DESTDIR)$(DATADIR)/make" "$(DESTDIR)$(DATADIR)"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; done

# The last commit, not the files as they stand.
dist:
	git archive --prefix=sluice-$(VERSION)/ -o "$(DIST)" HEAD

# From the same tarball.  DEB_BUILD_OPTIONS is honoured.
deb:
	@mkdir -p $(BUILD)
	@$(MAKE) --no-print-directory dist DIST=$(BUILD)/$(notdir $(DIST))
	@mk/deb $(BUILD)/$(notdir $(DIST)) $(VERSION) $(BUILD)
