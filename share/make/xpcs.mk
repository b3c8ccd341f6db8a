# Results, fits and reports for a folder of XPCS runs; see sluice-xpcs(7).
#
#   make -j -f xpcs.mk QMAP=q.h5 TWO_TIME=3 TEMPERATURE=20C VISCOSITY=1.002mPa.s
#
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
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk
-include xpcs.conf

QMAP ?= q.h5
OUT ?= results
FORMAT ?= png

ENDINGS := .imm .bin .bin.000 _master.h5 .h5 .nxs
NOT_RUNS = $(QMAP:./%=%) $(WITH:./%=%) $(wildcard *qmap*.h5 mean*.h5 mask*.h5 *_data_[0-9]*.h5)
RUNS ?= $(filter-out $(NOT_RUNS),$(wildcard $(addprefix *,$(ENDINGS))))

runs := $(sort $(RUNS))
ending_of = $(firstword $(foreach ending,$(ENDINGS),$(if $(filter %$(ending),$(1)),$(ending))))
names := $(foreach run,$(runs),$(patsubst %$(call ending_of,$(run)),%,$(run)))

# To make, a name with a blank is two names, and these characters are syntax.
marks := : ; = % | \ * ? [ ( $$ \#
awkward := $(strip $(foreach mark,$(marks),$(findstring $(mark),$(runs) $(QMAP) $(OUT))))
ifneq ($(awkward),)
$(error make cannot handle file names that hold $(awkward); rename them, or link to them)
endif
ifneq ($(filter-out $(wildcard $(runs)),$(runs)),)
$(error no such run: $(filter-out $(wildcard $(runs)),$(runs)); names must have no blanks)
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
ifeq ($(wildcard $(QMAP)),)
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

.PHONY: all results fits reports clean FORCE
all: results fits reports
results: $(names:%=$(OUT)/%_results.hdf)
fits: $(names:%=$(OUT)/%_fits.tsv) $(OUT)/diffusion.tsv
reports: $(names:%=$(OUT)/%_report.$(FORMAT))

# Each of these files holds one step's settings, and is rewritten only when they change.
steps := correlate fit diffusion plot summary
settings = $(strip $($(1)))
differs = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))
$(foreach step,$(steps),$(if $(call differs,$(call settings,$(step)),$(strip \
	$(file <$(OUT)/.$(step)))),$(OUT)/.$(step))): FORCE
$(steps:%=$(OUT)/.%): $(OUT)/.%:
	@mkdir -p -- $(call quote,$(OUT))
	@printf '%s\n' $(call quote,$(call settings,$*)) >$(call quote,$@)

# The other files of an Eiger run or a Rigaku 3M run.
companions = $(filter-out $(1),$(wildcard $(patsubst %_master.h5,%_data_*.h5,$(1:%.bin.000=%.bin.00?))))

define correlate_run
@mkdir -p -- $(call quote,$(@D))
$(call map_reduce,$(strip $(map)),$(strip $(corr)),$<,$(QMAP) $(WITH) $(call companions,$<)) | \
	$(strip $(norm)) -o $(call quote,$@)
$(remove_work)
endef

run_of = $(filter $(addprefix $(1),$(ENDINGS)),$(runs))
.SECONDEXPANSION:
$(names:%=$(OUT)/%_results.hdf): $(OUT)/%_results.hdf: $$(call run_of,$$*) \
		$$(call companions,$$(call run_of,$$*)) $(QMAP) $(WITH) $(OUT)/.correlate
	$(correlate_run)

$(OUT)/%_fits.tsv: $(OUT)/%_results.hdf $(OUT)/.fit
	$(strip $(fit)) -o $(call quote,$@) -- $(call quote,$<)

$(OUT)/%_diffusion.tsv: $(OUT)/%_results.hdf $(OUT)/.diffusion
	$(strip $(diffusion)) -o $(call quote,$@) -- $(call quote,$<)

$(OUT)/%_report.$(FORMAT): $(OUT)/%_results.hdf $(OUT)/.plot
	$(strip $(plot)) -o $(call quote,$@) -- $(call quote,$<)

# A row for each run.
$(OUT)/diffusion.tsv: $(names:%=$(OUT)/%_diffusion.tsv) $(OUT)/.summary
	@{ printf 'run\t' && head -n 1 -- $(call quote,$<) && for name in $(call quote_each,$(names)); do \
		printf '%s\t' "$$name" && tail -n 1 -- $(call quote,$(OUT))/"$$name"_diffusion.tsv; \
	done; } >$(call quote,$@)

clean:
	rm -f -- $(call quote_each,$(OUT)/diffusion.tsv $(steps:%=$(OUT)/.%) $(foreach ending, \
		results.hdf fits.tsv diffusion.tsv report.$(FORMAT),$(names:%=$(OUT)/%_$(ending))))
