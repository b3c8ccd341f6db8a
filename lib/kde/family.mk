TOOLS += kde kde-map
CHECK_PACKAGES += gdal-bin python3-numpy
BENCH_PACKAGES += python3-numpy
