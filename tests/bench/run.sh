#!/usr/bin/env bash
# The bytes and CPU seconds of each stage of three jobs, on which sluice-cluster(7) bases its estimates.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"
export SLUICE_THREADS=1

cpu() { measure "$1" 1 | cut -d ' ' -f 2; }
size() { stat -c %s "$@" | awk '{ bytes += $1 } END { printf "%.1f\n", bytes / 1e6 }'; }

# stages MAPPER REDUCER FINISHER INPUT...: as kv-run runs them, with one map task and four shards.
stages() {
	local each='for n in 1 2 3 4; do'
	figure input "$(size "${@:4}")" MB
	figure "map, split and checksums" "$(cpu "$1 ${*:4} | kv-split -n 4 -o shard; cksum shard?")" s
	figure shards "$(size shard?)" MB
	figure "checksums, sort and reduce" \
		"$(cpu "$each cksum shard\$n; kv-sort shard\$n | $2 >reduced\$n; done")" s
	figure "reducers' output" "$(size reduced?)" MB
	figure finish "$(cpu "cat reduced? | $3")" s
	rm shard? reduced?
}

if command -v xpcs-map >/dev/null; then
	heading "XPCS: 500 frames of 1024 x 1024, with photons in 20% of the pixels"
	[ -e run.imm ] || xpcs-sim --quiet --shape 1024x1024 --frames 500 --uniform 0.2 --qmap q.h5 -o run.imm
	stages 'xpcs-map --qmap q.h5' xpcs-corr qnorm run.imm
fi

if command -v coadd >/dev/null; then
	heading "coadd: 24 dithered frames of 2048 x 1489, as in SDSS"
	[ -e frame024.fits ] || coadd-sim --quiet -n 24 --size 2048x1489 -o frame
	coadd-plan --quiet frame???.fits -o plan
	stages 'coadd-map --quiet --plan plan' 'coadd --quiet --partial' 'coadd --quiet -o deep.fits' frame???.fits
fi

if command -v kde >/dev/null; then
	heading "kde: 10 million points in a city, 500 m radius, 600 x 500 cells"
	[ -e points.csv ] || awk 'BEGIN { srand(1); print "lat,lon"; for (i = 0; i < 1e7; i++)
		printf "%.6f,%.6f\n", 40.5 + (rand() + rand()) / 4, -74.3 + 0.3 * (rand() + rand()) }' >points.csv
	stages 'kde-map --quiet --radius 500m --cell 0.001 --extent -74.3,40.5,-73.7,41' 'kde --quiet --partial' \
		'kde --quiet -o density.tif' points.csv
fi
