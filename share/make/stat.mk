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

$(call keep_text,TABLES NAME)
ENGINE ?= descriptive
NAME ?= $(ENGINE)
$(if $(TABLES),,$(error TABLES must name the input))
inputs = $(call list,$(TABLES))
tables = -- $(call quote_each,$(inputs))
learn = stat-learn $(call quote,$(ENGINE)) $(LEARN)
# $(call to,ENDING) and $(call from,ENDING): the file NAME + ENDING, before and after a colon.
to = $(call targets,$(call joined,$(NAME)$(1)))
from = $(call sources,$(call joined,$(NAME)$(1)))
round_name = $(call joined,$(NAME)-round.kv)
round = $(call quote_each,$(round_name))

.PHONY: all FORCE
all: $(call from,.tsv) $(call from,.png)

# New settings make new results.
$(call to,.settings): FORCE
	@$(call record,$(foreach name,ENGINE TABLES LEARN READ KMEANS DERIVE ASSESS TEST,$($(name));))

$(call to,.kv): $(call sources,$(inputs)) $(call from,.settings)
ifeq ($(NODES),)
	$(learn) $(KMEANS) $(READ) -o $(target) $(tables)
else ifeq ($(ENGINE),kmeans)
	$(learn) $(KMEANS) $(READ) --start-only -o $(round) $(tables)
	while stat-derive --table runs -- $(round) | awk '$$NF == "0" { more = 1 } END { exit !more }'; do \
		$(call map_reduce,stat-learn kmeans --model $(round) $(READ),stat-derive --partial,$(inputs),$(round_name)) \
			| stat-derive --partial -o $(round); $(remove_work); done
	stat-derive --table runs -- $(round) >/dev/null
	mv -- $(round) $(target)
else
	$(call map_reduce,$(learn) $(READ),stat-derive --partial,$(inputs)) \
		| stat-derive --partial -o $(target)
	$(remove_work)
endif

$(call to,.tsv): $(call from,.kv)
	stat-derive $(DERIVE) -o $(target) -- $(source)

$(call to,.png): $(call from,.tsv)
	kv-plot -o $(target) -- $(source)

$(call to,-rows.tsv): $(call from,.kv)
	stat-assess --model $(source) $(ASSESS) $(READ) -o $(target) $(tables)

$(call to,-test.tsv): $(call from,.kv)
	stat-test --model $(source) $(TEST) $(READ) -o $(target) $(tables)
