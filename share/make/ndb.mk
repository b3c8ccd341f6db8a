# Keep an index of telescope frames up to date, and report on its losses; see sluice-ndb(7).
#
#   make -f ndb.mk FRAMES=/data/20151101
#
#   FRAMES       the files and folders to index
#   DB           the index: a file, or redis://HOST:PORT
#   INDEX_FLAGS  further options for reading the frames, such as --near 2014-06-01
#   QUERY_FLAGS  further options for the reports, such as --source muser-1 --max-gap 10min
#   EVERY        the step of coverage.tsv and coverage.png
#   NODES        spread the reading over machines that see FRAMES under the same paths
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

$(call keep_text,FRAMES DB)
DB ?= frames.ndb
EVERY ?= 1min

ifeq ($(strip $(FRAMES)),)
$(error set FRAMES to the files or folders to index)
endif
ifneq ($(filter-out no 0,$(TRANSFER)),)
$(error an index holds the paths of files, so they cannot be transferred; share the folder)
endif

inputs = $(call list,$(FRAMES))
query = ndb-query --db $(call quote,$(DB)) $(QUERY_FLAGS)

.PHONY: all index
all: summary.tsv lost.tsv coverage.png

# This always runs: ndb-index knows better than make what is new.
index:
ifeq ($(NODES),)
	ndb-index --db $(call quote,$(DB)) $(INDEX_FLAGS) -- $(call quote_each,$(inputs))
else
	$(call map_reduce,ndb-index $(INDEX_FLAGS),ndb-index,$(inputs)) | \
		ndb-index --db $(call quote,$(DB))
	$(remove_work)
endif

summary.tsv: index
	$(query) --summary -o $@

lost.tsv: index
	$(query) --lost -o $@

coverage.tsv: index
	$(query) --summary --every $(call quote,$(EVERY)) -o $@

coverage.png: coverage.tsv
	kv-plot $< -o $@
