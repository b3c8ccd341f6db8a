TOOLS += $(patsubst cmd/%.c,%,$(wildcard cmd/stat-*.c))
CHECK_PACKAGES += python3-numpy python3-scipy python3-h5py time
BENCH_PACKAGES += python3-numpy python3-pandas python3-sklearn
