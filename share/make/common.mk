# What every Sluice recipe includes; see sluice-cluster(7).
#
#   NODES     where to run: host names (8/host gives it 8 tasks at once; : is this machine),
#             a file of them, or the word slurm.  Without NODES a recipe is a plain pipeline.
#   TRANSFER  yes, if the nodes do not share this folder
#   MAPS, REDUCES   the numbers of tasks
#   KV_RUN_FLAGS    further options for kv-run
MAPS ?= 16
REDUCES ?= 8

# A failure anywhere in a pipeline fails the rule, and leaves no target that looks finished.
SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
.DELETE_ON_ERROR:
.SUFFIXES:

# $(call quote,TEXT): TEXT as one word of a command, in which the shell expands nothing.
quote = '$(subst ','\'',$(1))'
# $(call quote_each,LIST): the same for each word.
quote_each = $(foreach word,$(1),$(call quote,$(word)))

# NODES names a file if it is one word and that is not a folder.
nodes_file = $(and $(filter 1,$(words $(NODES))),$(if $(wildcard $(NODES)/.),,$(wildcard $(NODES))))
nodes_flags = $(if $(filter slurm,$(NODES)),--slurm,$(if $(nodes_file), \
	--sshloginfile $(call quote,$(nodes_file)),$(if $(NODES), \
	--sshlogin $(call quote,$(subst $() ,$(comma),$(strip $(NODES)))))))
comma := ,

# kv-run on the NODES, in a work folder that is named after the target.  A rule adds --map,
# --reduce, --with and the files.
KV_WORK = $@.work
KV_RUN = kv-run --work $(call quote,$(KV_WORK)) --restart-if-changed --maps $(MAPS) \
	--reduces $(REDUCES) $(strip $(nodes_flags) $(if $(filter-out no 0,$(TRANSFER)),--transfer) \
	$(KV_RUN_FLAGS))

# $(call map_reduce,MAPPER,REDUCER,FILES,OTHER FILES THAT THEY READ) is the front of a pipeline:
#
#   g2.tsv: run.imm q.h5
#   	$(call map_reduce,xpcs-map --qmap q.h5,xpcs-corr,run.imm,q.h5) | qnorm -o $@
#   	$(remove_work)
map_reduce = $(if $(NODES),$(KV_RUN) $(foreach file,$(4),--with $(call quote,$(file))) \
	--map $(call quote,$(1) --part {}) --reduce $(call quote,$(2)) -- $(call quote_each,$(3)),$(1) \
	-- $(call quote_each,$(3)) | kv-sort | $(2))

# The last line of such a rule.  Until it is reached, make resumes an interrupted job.
remove_work = $(if $(NODES),rm -rf -- $(call quote,$(KV_WORK)))
