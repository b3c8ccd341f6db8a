# All that Sluice needs, for users without root; the README has the command.
name: sluice
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - make
  - pkg-config
  - blosc
  - bzip2
  - cbflib
  - cfitsio
  - geotiff
  - gnuplot
  - gsl
  - hdf5
  - isa-l
  - libarchive
  - libhiredis
  - liblapacke
  - liblzf
  - libpng
  - libtiff
  - lz4-c
  - openblas
  - parallel
  - proj
  - sqlite
  - wcslib
  - xxhash
  - zlib
  - zstd
