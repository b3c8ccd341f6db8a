TOOLS += $(patsubst cmd/%.c,%,$(wildcard cmd/xpcs-*.c cmd/qnorm.c))
CHECK_PACKAGES += python3-numpy python3-h5py python3-scipy python3-astropy hdf5-tools
BENCH_PACKAGES += python3-numpy python3-h5py
CHECK_PACKAGES += python3-pil python3-fabio python3-pyfai libtiff-tools libblosc1
