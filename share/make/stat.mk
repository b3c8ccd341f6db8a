# One statistics engine over some tables; see sluice-stat(7).
#
#   make -f stat.mk TABLES='a.csv b.csv' ENGINE=pca LEARN='-c x,y,z' [NODES=...]
#
#   TABLES   the input                  ENGINE   descriptive by default
#   LEARN    options of stat-learn      NAME     the results' prefix; the engine by default
#   READ     options for reading the tables, such as --where, which every step gets
#   KMEANS   options that pick the first centers, such as -k 2-6 --starts 5
#   DERIVE, ASSESS, TEST   options of those steps
#
# The goals are NAME.tsv and NAME.png (the default), NAME.kv, NAME-rows.tsv and NAME-test.tsv.
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

ENGINE ?= descriptive
NAME ?= $(ENGINE)
$(if $(TABLES),,$(error TABLES must name the input))
tables = -- $(call quote_each,$(TABLES))

.PHONY: all FORCE
all: $(NAME).tsv $(NAME).png

# This file changes only with the settings, so that new ones make new results.
settings = $(call quote,$(foreach name,ENGINE TABLES LEARN READ KMEANS DERIVE ASSESS TEST,$($(name));))
$(NAME).settings: FORCE
	@printf '%s\n' $(settings) | cmp -s - $@ || printf '%s\n' $(settings) >$@

$(NAME).kv: $(TABLES) $(NAME).settings
ifeq ($(NODES),)
	stat-learn $(ENGINE) $(LEARN) $(KMEANS) $(READ) -o $@ $(tables)
else ifeq ($(ENGINE),kmeans)
	stat-learn kmeans $(LEARN) $(KMEANS) $(READ) --start-only -o $(NAME)-round.kv $(tables)
	while stat-derive --table runs $(NAME)-round.kv | awk '$$NF == "0" { more = 1 } END { exit !more }'; do \
		$(call map_reduce,stat-learn kmeans --model $(NAME)-round.kv $(READ),stat-derive --partial,$(TABLES),$(NAME)-round.kv) \
			| stat-derive --partial -o $(NAME)-round.kv; $(remove_work); done
	stat-derive --table runs $(NAME)-round.kv >/dev/null
	mv $(NAME)-round.kv $@
else
	$(call map_reduce,stat-learn $(ENGINE) $(LEARN) $(READ),stat-derive --partial,$(TABLES)) \
		| stat-derive --partial -o $@
	$(remove_work)
endif

$(NAME).tsv: $(NAME).kv
	stat-derive $(DERIVE) -o $@ $<

$(NAME).png: $(NAME).tsv
	kv-plot -o $@ $<

$(NAME)-rows.tsv: $(NAME).kv
	stat-assess --model $< $(ASSESS) $(READ) -o $@ $(tables)

$(NAME)-test.tsv: $(NAME).kv
	stat-test --model $< $(TEST) $(READ) -o $@ $(tables)
