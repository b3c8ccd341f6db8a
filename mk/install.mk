# Installing and packing.
BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
DATADIR = $(PREFIX)/share/sluice
COMPLETIONDIR = $(PREFIX)/share/bash-completion/completions

NAMES = $(notdir $(PROGRAMS))
MANUAL = $(wildcard $(NAMES:%=man/%.1) man/*.5 man/*.7)
RECIPES = $(wildcard share/make/*.mk)

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	for section in 1 5 7; do install -d "$(DESTDIR)$(MANDIR)/man$$section" || exit; done
	for page in $(MANUAL); do install -m 644 $$page "$(DESTDIR)$(MANDIR)/man$${page##*.}" || exit; done
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/make" $(RECIPES)
	install -D -m 644 share/completion/sluice.bash "$(DESTDIR)$(COMPLETIONDIR)/sluice"
	for name in $(NAMES); do ln -sf sluice "$(DESTDIR)$(COMPLETIONDIR)/$$name" || exit; done

uninstall:
	for name in $(NAMES); do rm -f "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(COMPLETIONDIR)/$$name"; done
	for page in $(notdir $(MANUAL)); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	for recipe in $(notdir $(RECIPES)); do rm -f "$(DESTDIR)$(DATADIR)/make/$$recipe"; done
	rm -f "$(DESTDIR)$(COMPLETIONDIR)/sluice"
	-rmdir "$(DESTDIR)$(DATADIR)/make" "$(DESTDIR)$(DATADIR)"

dist:
	git archive --prefix=sluice-$(VERSION)/ -o sluice-$(VERSION).tar.gz HEAD
