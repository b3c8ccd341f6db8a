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

# Make splits lists at blanks, so within a list a name has <blank> for each of its own.
blank := $() $()
joined = $(subst $(blank),<blank>,$(1))
parted = $(subst <blank>,$(blank),$(1))
# $(call list,TEXT): the names in TEXT.  It is one name if that file exists, and "\ " joins words.
list = $(if $(call exists,$(1)),$(call joined,$(1)),$(subst \$(blank),<blank>,$(1)))
# $(call quote_each,LIST): each name as one word of a command.
quote_each = $(foreach word,$(1),$(call quote,$(call parted,$(word))))

# $(call pattern,NAME) is for $(wildcard); $(call literal,NAME) matches that one name only.
pattern = $(subst $(blank),\$(blank),$(call parted,$(1)))
literal = $(call pattern,$(subst [,\[,$(subst *,\*,$(subst ?,\?,$(subst \,\\,$(1))))))
exists = $(wildcard $(call literal,$(1)))

# $(call targets,LIST) and $(call sources,LIST) stand before and after the colon of a rule.  There
# make expands patterns, and keeps the backslashes of one that matches nothing.
in_rule = $(subst ;,\;,$(subst :,\:,$(call $(if $(call exists,$(1))$(wildcard \
	$(call pattern,$(1))),literal,pattern),$(1))))
targets = $(foreach word,$(1),$(subst %,\%,$(call in_rule,$(word))))
sources = $(foreach word,$(1),$(subst |,\|,$(call in_rule,$(word))))
# In such a rule, $@ and $< as words of a command.
unescaped = $(subst \[,[,$(subst \*,*,$(subst \?,?,$(1))))
target = $(call quote,$(call unescaped,$@))
source = $(call quote,$(call unescaped,$<))

# $(call keep_text,VARIABLES): a $ in these, if they come from the command line or the environment,
# is part of a name.  Only $(, ${ and $$ are left to make, unless the value names existing files.
paren := (
brace := {
has_code = $(and $(findstring $$$(paren),$(1))$(findstring $$$(brace),$(1))$(findstring $$$$,$(1)), \
	$(strip $(foreach word,$(call list,$(1)),$(if $(call exists,$(word)),,absent))))
keep_text = $(foreach name,$(1),$(if $(filter command environment,$(origin $(name))), \
	$(if $(call has_code,$(value $(name))),,$(eval override $(name) := $$(value $(name))))))
$(call keep_text,NODES)

# $(call record,TEXT) is the command of a target that changes only when TEXT does.
record = printf '%s\n' $(call quote,$(1)) | cmp -s -- - $(target) || \
	printf '%s\n' $(call quote,$(1)) >$(target)

nodes_file = $(if $(call exists,$(NODES)/.),,$(call exists,$(NODES)))
nodes_flags = $(if $(filter slurm,$(NODES)),--slurm,$(if $(nodes_file), \
	--sshloginfile $(call quote,$(NODES)),$(if $(NODES), \
	--sshlogin $(call quote,$(subst $(blank),$(comma),$(strip $(NODES)))))))
comma := ,

# kv-run on the NODES, in a work folder that is named after the target.  A rule adds --map,
# --reduce, --with and the files.
KV_WORK = $(call unescaped,$@).work
KV_RUN = kv-run --work $(call quote,$(KV_WORK)) --restart-if-changed --maps $(MAPS) \
	--reduces $(REDUCES) $(nodes_flags) $(if $(filter-out no 0,$(TRANSFER)),--transfer) $(KV_RUN_FLAGS)

# $(call map_reduce,MAPPER,REDUCER,FILES,OTHER FILES THAT THEY READ) is the front of a pipeline:
#
#   g2.tsv: run.imm q.h5
#   	$(call map_reduce,xpcs-map --qmap q.h5,xpcs-corr,run.imm,q.h5) | qnorm -o $@
#   	$(remove_work)
map_reduce = $(if $(NODES),$(KV_RUN) $(foreach file,$(4),--with $(call quote_each,$(file))) \
	--map $(call quote,$(1) --part {}) --reduce $(call quote,$(2)) -- $(call quote_each,$(3)),$(1) \
	-- $(call quote_each,$(3)) | kv-sort | $(2))

# The last line of such a rule.  Until it is reached, make resumes an interrupted job.
remove_work = $(if $(NODES),rm -rf -- $(call quote,$(KV_WORK)))
