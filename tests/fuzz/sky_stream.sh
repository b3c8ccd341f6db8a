# shellcheck shell=bash
# Seeds: a plan, pixels and combined blocks of a tiny job.
coadd-sim -n 2 --size 9 --dither 1 -o frame
coadd-plan --text frame00?.fits >plan
coadd-map --plan plan | kv-sort | kv-cat --text >pixels
coadd --partial --text pixels >combined
rm frame00?.fits
