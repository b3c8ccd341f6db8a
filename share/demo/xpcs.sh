#!/usr/bin/env bash
# Simulate speckle from diffusing spheres, then get their diffusion coefficient back from the frames.
set -euo pipefail

simulated=4e-14

echo "== xpcs: from detector frames to a diffusion coefficient"
xpcs-sim --diffusion "${simulated}m2/s" --qmap xpcs-qmap.h5 -o xpcs-run.imm
xpcs-map --qmap xpcs-qmap.h5 xpcs-run.imm | xpcs-sort |
	xpcs-corr --multi-tau --two-time --bins 1 --norm static |
	qnorm --qmap xpcs-qmap.h5 -o xpcs_results.hdf
rm xpcs-run.imm

xpcs-fit xpcs_results.hdf -o xpcs-fits.tsv
kv-plot xpcs_results.hdf --title "Simulated spheres, D = $simulated m²/s" -o xpcs-report.png
xpcs-fit --table diffusion xpcs_results.hdf | awk -v simulated="$simulated" 'NR == 2 {
	printf "fitted D = %.3e +- %.1e m2/s; simulated D = %.3e m2/s (%+.1f%%)\n",
		$1, $2, simulated, 100 * ($1 / simulated - 1) }'
echo "The report page is $PWD/xpcs-report.png"
