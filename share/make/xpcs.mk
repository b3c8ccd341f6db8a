# Results, fits and reports for a folder of XPCS runs; see sluice-xpcs(7).
#
#   make -j -f xpcs.mk QMAP=q.h5 TWO_TIME=3 TEMPERATURE=20C VISCOSITY=1.002mPa.s
#
# With -k, the summary is made from the good runs, and OUT/failed.tsv lists the others.
# Settings may also stand in a file xpcs.conf in that folder.  Changing one redoes what it affects.
#
#   QMAP         the q-map
#   RUNS         the runs (default: every IMM, Rigaku and HDF5 run here)
#   OUT          the folder for all that is made
#   TWO_TIME     the bins that get a two-time matrix, such as 1,3; or all
#   TEMPERATURE, VISCOSITY   for the radius
#   FORMAT       of the reports: png, svg or pdf
#   MAP_FLAGS, CORR_FLAGS, NORM_FLAGS, FIT_FLAGS, PLOT_FLAGS   further options for each tool
#   WITH         other files that MAP_FLAGS names, such as a flat field
#
# common.mk adds NODES and its companions.
#
# Each run goes through a sort, which spills to TMPDIR past about 300 million photon counts.  For a
# longer run that needs no two-time, use xpcs-live instead; without --wait 0 it follows a run
# that is still being written.
#
#   xpcs-live --qmap q.h5 --wait 0 run.imm -o run_results.hdf
recipes := $(dir $(lastword $(MAKEFILE_LIST)))
include $(recipes)common.mk
$(call keep_text,QMAP RUNS OUT WITH)
-include xpcs.conf

QMAP ?= q.h5
OUT ?= results
FORMAT ?= png

qmap := $(call joined,$(QMAP))
out := $(call joined,$(OUT))
with := $(call list,$(WITH))

# The shell lists the folder, since make would split names at their blanks.
ENDINGS := .imm .bin .bin.000 _master.h5 .h5 .nxs
found = $(shell shopt -s nullglob; for name in $(1); do printf '%s\n' "$${name// /<blank>}"; done)
NOT_RUNS = $(qmap:./%=%) $(with:./%=%) $(call found,*qmap*.h5 mean*.h5 mask*.h5 *_data_[0-9]*.h5)
RUNS ?= $(filter-out $(subst %,\%,$(NOT_RUNS)),$(call found,$(addprefix *,$(ENDINGS))))

runs := $(sort $(call list,$(RUNS)))
ending_of = $(firstword $(foreach ending,$(ENDINGS),$(if $(filter %$(ending),$(1)),$(ending))))
name_of = $(patsubst %$(call ending_of,$(1)),%,$(1))
names := $(foreach run,$(runs),$(call name_of,$(run)))

absent := $(strip $(foreach run,$(runs),$(if $(call exists,$(run)),,$(run))))
ifneq ($(absent),)
$(error no such run: $(call parted,$(absent)))
endif
ifneq ($(filter-out $(addprefix %,$(ENDINGS)),$(runs)),)
$(error the name of a run must end in one of: $(ENDINGS))
endif
ifneq ($(words $(names)),$(words $(sort $(names))))
$(error two runs have the same name but for the ending; choose among them with RUNS=)
endif
ifeq ($(runs),)
$(error there are no runs here; name them with RUNS=)
endif
ifeq ($(call exists,$(QMAP)),)
$(error there is no q-map $(QMAP); name one with QMAP=, or make one with xpcs-qmap)
endif

two_time = --multi-tau --two-time $(if $(filter-out all,$(TWO_TIME)),--bins $(call quote,$(TWO_TIME)))
map = xpcs-map --qmap $(call quote,$(QMAP)) $(MAP_FLAGS)
corr = xpcs-corr $(if $(TWO_TIME),$(two_time)) $(CORR_FLAGS)
norm = qnorm --qmap $(call quote,$(QMAP)) $(NORM_FLAGS)
fit = xpcs-fit $(FIT_FLAGS)
diffusion = $(fit) --table diffusion $(if $(TEMPERATURE),--temperature $(call quote,$(TEMPERATURE))) \
	$(if $(VISCOSITY),--viscosity $(call quote,$(VISCOSITY)))
plot = kv-plot $(PLOT_FLAGS)
correlate = $(map) | $(corr) | $(norm)
summary = $(names)

# $(call each,ENDING): that file of every run.
each = $(foreach name,$(names),$(out)/$(name)_$(1))
products := results.hdf fits.tsv diffusion.tsv report.$(FORMAT)

.PHONY: all results fits reports clean FORCE
all: results fits reports
results: $(call sources,$(call each,results.hdf))
fits: $(call sources,$(call each,fits.tsv) $(out)/diffusion.tsv)
reports: $(call sources,$(call each,report.$(FORMAT)))

# Make builds nothing from a target that has failed.  So with -k a step only records its failure,
# and the goal fails at the end.
goals := $(or $(MAKECMDGOALS),all)
has_flag = $(findstring $(1),$(firstword -$(MAKEFLAGS)))
keep_going := $(if $(filter-out all results fits reports clean,$(goals)),,$(call has_flag,k))
helper = bash $(call quote,$(recipes)xpcs.bash) $(call quote,$(OUT))
ifneq ($(keep_going),)
$(filter-out clean,$(goals)):
	@$(helper) list_failures $(call quote_each,$(names))
$(call targets,$(out)/diffusion.tsv): FORCE
endif

# Each of these files holds one step's settings, and is rewritten only when they change.
steps := correlate fit diffusion plot summary
settings = $(strip $($(1)))
differs = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))
$(call targets,$(foreach step,$(steps),$(if $(call differs,$(call settings,$(step)),$(strip \
	$(file <$(OUT)/.$(step)))),$(out)/.$(step)))): FORCE
$(call targets,$(addprefix $(out)/.,$(steps))):
	@mkdir -p -- $(call quote,$(OUT))
	@$(call record,$(call settings,$(subst .,,$(suffix $(lastword $@)))))

# The metadata of a run, and the other files of an Eiger run or a Rigaku 3M run.
companions = $(strip $(call beside,$(call name_of,$(1)),_metadata.hdf) \
	$(if $(filter %_master.h5,$(1)),$(call beside,$(1:_master.h5=),_data_*.h5)) \
	$(if $(filter %.bin.000,$(1)),$(call beside,$(1:.000=),.00[1-9])))
beside = $(subst $(call parted,$(1)),$(1),$(wildcard $(call literal,$(1))$(2)))

# $(call needs,PRODUCT,FILES): the prerequisites of that file of $(run).  A step that failed
# last time has left a newer file, and so is tried again.
product = $(out)/$(call name_of,$(run))_$(1)
define needs
$$(call targets,$$(call product,$(1))): run := $$(run)
$$(call targets,$$(call product,$(1))): $$(call sources,$(2) \
	$$(if $$(call exists,$$(call product,$(1)).failed),$$(call product,$(1)).failed))
endef
define run_rules
$(call needs,results.hdf,$$(run) $$(call companions,$$(run)) $$(qmap) $$(with) $$(out)/.correlate)
$(call needs,fits.tsv,$$(call product,results.hdf) $$(out)/.fit)
$(call needs,diffusion.tsv,$$(call product,results.hdf) $$(out)/.diffusion)
$(call needs,report.$(FORMAT),$$(call product,results.hdf) $$(out)/.plot)
endef
$(foreach run,$(runs),$(eval $(run_rules)))

# $(call run_step,PRODUCT,COMMAND)
run_step = $(if $(call has_flag,s),,$(info $(2)))$(helper) $(if $(keep_going),try,step) \
	$(call quote_each,$(call name_of,$(run))) $(1) $(call quote,$(2))
from_results = -o $(target) -- $(call quote_each,$(call product,results.hdf))

$(call targets,$(call each,results.hdf)):
	@$(call run_step,results.hdf,$(call map_reduce,$(map),$(corr),$(run),$(qmap) $(with) \
		$(call companions,$(run))) | $(norm) -o $(target)$(if $(NODES),; $(remove_work)))

$(call targets,$(call each,fits.tsv)):
	@$(call run_step,fits.tsv,$(fit) $(from_results))

$(call targets,$(call each,diffusion.tsv)):
	@$(call run_step,diffusion.tsv,$(diffusion) $(from_results))

$(call targets,$(call each,report.$(FORMAT))):
	@$(call run_step,report.$(FORMAT),$(plot) $(from_results))

$(call targets,$(out)/diffusion.tsv): $(call sources,$(call each,diffusion.tsv) $(out)/.summary)
	@$(helper) summarize $(call quote_each,$(names))

clean:
	@for name in $(call quote_each,$(names)); do \
		rm -f -- $(foreach ending,$(products),$(call quote,$(OUT))/"$$name"_$(ending){,.failed}); done
	rm -f -- $(call quote_each,$(addprefix $(out)/,diffusion.tsv failed.tsv $(addprefix .,$(steps))))
