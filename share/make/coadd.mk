# A tiled survey on a fixed grid; see sluice-coadd(7).
#
#   make -f coadd.mk IMAGES='night*/*.fits' GRID=survey.head
#
# Each run reads the headers, and makes only the tiles whose images or settings have changed.
#
#   IMAGES        files and patterns, or @FILE for a list with one name a line
#   GRID          a .head or .hdr file, or an image
#   OUT, NAME     the tiles are OUT/NAME-COLUMN-ROW.fits
#   TILE, OVERLAP, SKY, COMBINE   the options of those names
#   PLAN_FLAGS    further options for coadd-plan
#   COADD_FLAGS   further options for the coadd that combines
#   NODES         and the other variables of common.mk
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

$(call keep_text,IMAGES GRID OUT NAME)
OUT ?= tiles
NAME ?= coadd
TILE ?= 2048
OVERLAP ?= 0
SKY ?= mesh
COMBINE ?= weighted

$(if $(and $(IMAGES),$(GRID)),,$(error set IMAGES and GRID; see sluice-coadd(7)))

export LC_ALL := C
folder = $(if $(filter -%,$(firstword $(OUT))),./)$(OUT)
STATE = $(folder)/.$(NAME).state
KV_WORK = $(STATE)/work
state = $(call quote,$(STATE))
stem = $(call quote,$(folder)/$(NAME))
inputs = $(call list,$(IMAGES))
lists = $(patsubst @%,%,$(filter @%,$(inputs)))
# A word is a pattern only if no file has that name.  The shell expands it, since make would
# split the names that it finds at their blanks.
matches = $(shell IFS=; word=$(call quote_each,$(1)); for name in $$word; do \
	printf '%s\n' "$${name// /<blank>}"; done)
files = $(foreach word,$(filter-out @%,$(inputs)),$(if $(call exists,$(word)),$(word),$(sort \
	$(call matches,$(word)))))
plan = coadd-plan --grid $(call quote,$(GRID)) --tile $(call quote,$(TILE)) \
	--overlap $(call quote,$(OVERLAP)) --sky $(call quote,$(SKY)) $(PLAN_FLAGS) @$(state)/images
combine = coadd --combine $(COMBINE) $(COADD_FLAGS)

# Nodes that share this folder find the images through the plan.  Others are sent the files that
# it names: file, weight_file and mask_file.  With "stamp", a touched image restarts the job.
find_sent = kv-cat --text $(state)/plan | awk -F '\t' '$$2 == "images" { print $$3 "\n" $$6 "\n" $$11 }' | \
	sort -u | while IFS= read -r name; do [ -z "$$name" ] || printf '%b\0' "$$name"; done
mapper = coadd-map --plan $(state)/plan
on_nodes = { $(if $(filter-out no 0,$(TRANSFER)),$(find_sent),:); } >$(state)/sent; \
	mapfile -d '' sent <$(state)/sent; cksum <$(state)/wanted >$(state)/stamp; \
	$(KV_RUN) --with $(state)/plan --with $(state)/stamp --map $(call quote,$(mapper) --part {}) \
	--reduce $(call quote,$(combine) --partial) -- "$${sent[@]}" | coadd

define newline


endef

# "wanted" has a row for each image of each tile, and "done" is its copy from the last good run.
# A tile is stale if its rows differ, or if it is listed in "made" and has gone.
# An unchanged plan keeps its time, by which kv-run judges a large file when it resumes.
.PHONY: tiles state
.ONESHELL:
tiles: | state
	@$(file >$(STATE)/images,$(call parted,$(subst $(blank),$(newline),$(strip $(files)))))
	$(if $(lists),for list in $(call quote_each,$(lists)); do awk 1 <"$$list"; done >>$(state)/images)
	sed -i 's/^\xef\xbb\xbf//; s/\r$$//; /^$$/d' $(state)/images
	touch $(state)/done $(state)/made
	$(plan) --list | settings=$(call quote,$(NAME) $(combine)) \
		awk -F '\t' 'NR > 1 { print $$1, $$(NF - 1), $$NF, ENVIRON["settings"] }' |
		sort >$(state)/wanted
	{
		comm -3 $(state)/done $(state)/wanted | awk '{ print $$1 }'
		while read -r tile; do [ -e $(stem)-$$tile.fits ] || echo $$tile; done <$(state)/made
	} | sort -u >$(state)/stale
	cut -d ' ' -f 1 $(state)/wanted | sort -u | comm -12 - $(state)/stale >$(state)/todo
	echo "coadd.mk: $$(wc -l <$(state)/todo) tiles to make"
	rm -rf $(state)/new
	mkdir $(state)/new
	if [ -s $(state)/todo ]; then
		$(plan) --only @$(state)/todo -o $(state)/new/plan
		cmp -s $(state)/new/plan $(state)/plan || mv -f $(state)/new/plan $(state)/plan
		$(if $(NODES),$(on_nodes),$(mapper) | kv-sort | $(combine)) \
			--table $(stem)-inputs.tsv -o $(state)/new/tile.fits
	fi
	while read -r tile; do
		if [ -e $(state)/new/tile-$$tile.fits ]; then
			mv -f -- $(state)/new/tile-$$tile.fits $(stem)-$$tile.fits
		else
			rm -f -- $(stem)-$$tile.fits
		fi
	done <$(state)/stale
	cut -d ' ' -f 1 $(state)/wanted | uniq | while read -r tile; do
		[ ! -e $(stem)-$$tile.fits ] || echo $$tile
	done >$(state)/made
	mv $(state)/wanted $(state)/done
	$(remove_work)

state:
	@mkdir -p -- $(state)
