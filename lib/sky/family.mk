TOOLS += coadd coadd-plan coadd-map coadd-sim
CHECK_PACKAGES += python3-numpy python3-scipy python3-astropy python3-pil fitsverify libcfitsio-bin bzip2 swarp montage time
BENCH_PACKAGES += swarp python3-drizzle

# Loops that step round NaN pixels are vectorized only if comparisons may be reordered.
$(BUILD)/obj/lib/sky/%.o: CODE += -fno-trapping-math
