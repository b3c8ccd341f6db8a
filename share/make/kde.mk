# A kernel density map; see sluice-kde(7).
#
#   make -f kde.mk POINTS='a.csv b.csv' RADIUS=500m CELL=0.001 EXTENT=-74.3,40.5,-73.7,41
#
#   POINTS          the tables
#   RADIUS, CELL, EXTENT, GRID, CRS, WEIGHT, KERNEL, TOLERANCE   as the options of kde(1)
#   KDE_FLAGS       further options, such as --x east --y north
#   OUT             the raster (density.tif); a picture with axes goes beside it, as NAME.png
#   NODES           see common.mk; they need RADIUS, and either CELL and EXTENT or GRID
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

OUT ?= density.tif
PICTURE = $(basename $(OUT)).png

ifeq ($(strip $(POINTS)),)
$(error name the tables with POINTS=)
endif

kde_option = $(if $(2),--$(1)=$(call quote,$(2)))
KDE_OPTIONS = $(call kde_option,radius,$(RADIUS)) $(call kde_option,cell,$(CELL)) \
	$(call kde_option,extent,$(EXTENT)) $(call kde_option,grid,$(GRID)) \
	$(call kde_option,crs,$(CRS)) $(call kde_option,weight,$(WEIGHT)) \
	$(call kde_option,kernel,$(KERNEL)) $(call kde_option,tolerance,$(TOLERANCE)) $(KDE_FLAGS)
GRID_FILES = $(GRID) $(if $(filter %.flt %.asc,$(GRID)),$(wildcard $(basename $(GRID)).hdr \
	$(basename $(GRID)).prj))

.PHONY: all FORCE
all: $(OUT) $(PICTURE)

# This file changes only with the settings, so that new ones make a new raster.
settings = $(call quote,$(strip $(KDE_OPTIONS) -- $(POINTS)))
$(OUT).settings: FORCE
	@printf '%s\n' $(settings) | cmp -s - $(call quote,$@) || \
		printf '%s\n' $(settings) >$(call quote,$@)

$(OUT): $(POINTS) $(GRID) $(OUT).settings
ifeq ($(strip $(NODES)),)
	kde $(KDE_OPTIONS) -o $(call quote,$@) -- $(call quote_each,$(POINTS))
else
	$(call map_reduce,kde-map $(KDE_OPTIONS),kde --partial,$(POINTS),$(GRID_FILES)) | \
		kde -o $(call quote,$@)
	$(remove_work)
endif

ifneq ($(PICTURE),$(OUT))
$(PICTURE): $(OUT)
	kv-plot -o $(call quote,$@) -- $(call quote,$<)
endif
