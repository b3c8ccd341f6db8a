# A kernel density map; see sluice-kde(7).
#
#   make -f kde.mk POINTS='a.csv b.csv' RADIUS=500m CELL=0.001 EXTENT=-74.3,40.5,-73.7,41
#
#   POINTS          the tables or layers
#   RADIUS, CELL, EXTENT, GRID, CRS, WEIGHT, KERNEL, TOLERANCE   as the options of kde(1)
#   WITHIN, BY, EVERY, OVER                                      likewise
#   KDE_FLAGS       further options, such as --x east --y north
#   OUT             the raster (density.tif); a picture with axes goes beside it, as NAME.png
#   NODES           see common.mk; they need RADIUS, and either CELL and EXTENT or GRID
include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

$(call keep_text,POINTS GRID WEIGHT OUT WITHIN BY OVER)
OUT ?= density.tif
PICTURE = $(basename $(raster)).png
raster = $(call joined,$(OUT))
option_files = $(call joined,$(GRID)) $(call joined,$(WITHIN)) $(call joined,$(OVER))
inputs = $(call list,$(POINTS))

ifeq ($(strip $(POINTS)),)
$(error name the tables with POINTS=)
endif

kde_option = $(if $(2),--$(1)=$(call quote,$(2)))
KDE_OPTIONS = $(call kde_option,radius,$(RADIUS)) $(call kde_option,cell,$(CELL)) \
	$(call kde_option,extent,$(EXTENT)) $(call kde_option,grid,$(GRID)) \
	$(call kde_option,crs,$(CRS)) $(call kde_option,weight,$(WEIGHT)) \
	$(call kde_option,kernel,$(KERNEL)) $(call kde_option,tolerance,$(TOLERANCE)) \
	$(call kde_option,within,$(WITHIN)) $(call kde_option,by,$(BY)) \
	$(call kde_option,every,$(EVERY)) $(call kde_option,over,$(OVER)) $(KDE_FLAGS)
# Esri's rasters and Shapefiles come with files beside them.
beside = $(foreach file,$(foreach main,$(filter %.flt %.asc %.shp,$(inputs) $(option_files)), \
	$(addprefix $(basename $(main)),$(if $(filter %.shp,$(main)),.shx .dbf .cpg,.hdr) .prj)), \
	$(if $(call exists,$(file)),$(file)))

.PHONY: all FORCE
all: $(call sources,$(raster) $(PICTURE))

# New settings make a new raster.
$(call targets,$(raster).settings): FORCE
	@$(call record,$(strip $(KDE_OPTIONS) -- $(POINTS)))

$(call targets,$(raster)): $(call sources,$(inputs) $(option_files) $(beside) $(raster).settings)
ifeq ($(strip $(NODES)),)
	kde $(KDE_OPTIONS) -o $(target) -- $(call quote_each,$(inputs))
else
	$(call map_reduce,kde-map $(KDE_OPTIONS),kde --partial,$(inputs),$(option_files) $(beside)) | \
		kde -o $(target)
	$(remove_work)
endif

ifneq ($(PICTURE),$(raster))
$(call targets,$(PICTURE)): $(call sources,$(raster))
	kv-plot -o $(target) -- $(source)
endif
