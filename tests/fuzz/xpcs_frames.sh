# shellcheck shell=bash
# Seeds: a few small frames in each format.
xpcs-sim --uniform 0.3 --shape 4x5 --frames 3 --bins 1 -o sparse.imm
xpcs-sim --uniform 0.3 --shape 4x5 --frames 3 --bins 1 --format imm-raw -o raw.imm
xpcs-sim --uniform 0.000005 --frames 12 --bins 1 -o events.bin
