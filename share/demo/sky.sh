#!/usr/bin/env bash
# A galaxy larger than any one frame, in three bands: match the skies, clip the cosmic rays.
set -euo pipefail

mkdir -p sky
for band in g r i; do
	coadd-sim -n 24 --size 420x300 --dither 260 --galaxy 70 --band $band -o sky/$band
	coadd --center 150,2 --size 800x640 --sky match --combine clipped \
		--table sky/$band.tsv sky/"$band"[0-9]*.fits -o sky_$band.fits
done
kv-plot sky_i.fits sky_r.fits sky_g.fits --title 'A mosaic of 72 simulated frames' -o sky_colour.png
kv-plot sky_r.fits -o sky_r.png
kv-plot sky_r.fits --kind depth -o sky_depth.png
echo "coadd: sky_colour.png, sky_r.png and sky_depth.png, from the frames in sky/"
