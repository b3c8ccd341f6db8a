#!/usr/bin/env bash
# coadd against SWarp, both with two threads.  BENCH_ONLY=speed or memory runs one half.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

if [ ! -e stack/frame024.fits ]; then
	mkdir -p stack
	coadd-sim -n 24 --size 2048x1489 --dither 100 -o stack/frame
fi

swarp_seconds() {
	seconds "$(command -v SWarp || command -v swarp) stack/*.fits -c /dev/null -NTHREADS 2 \
		-COMBINE_TYPE $1 -RESAMPLING_TYPE LANCZOS3 -SUBTRACT_BACK Y -WRITE_XML N \
		-VERBOSE_TYPE QUIET -IMAGEOUT_NAME swarp.fits -WEIGHTOUT_NAME swarp.weight.fits" 1
}

speed() {
	local combine ours single piped
	heading "coadd: 24 frames of 2048 x 1489 at random angles, Lanczos3, mesh sky, 2 threads"
	for combine in weighted median clipped; do
		ours=$(seconds "coadd -j 2 --combine $combine stack/*.fits -o out.fits" 5)
		versus "$combine" "$ours" SWarp "$(swarp_seconds "${combine^^}")"
	done
	single=$(seconds 'coadd -j 2 stack/*.fits -o out.fits' 5)
	coadd-plan stack/*.fits >plan
	piped=$(seconds 'coadd-map -j 2 --plan plan stack/*.fits | kv-sort | coadd -j 2 -o out.fits' 5)
	figure "coadd-map | kv-sort | coadd" "$(calc "$piped" %.3f)" \
		"s; $(ratio "$piped" "$single") times the single process"
	figure "coadd-plan" "$(calc "$(seconds 'coadd-plan -j 2 stack/*.fits')" %.3f)" s
	figure "--sky match" "$(calc "$(seconds 'coadd -j 2 --sky match stack/*.fits -o out.fits')" %.3f)" s
	figure "--kernel area" \
		"$(calc "$(seconds 'coadd -j 2 --kernel area stack/*.fits -o out.fits' 1)" %.3f)" s
}

# peak LABEL COMMAND
peak() {
	local result wall megabytes
	result=$(measure "$2" 1)
	read -r wall _ megabytes <<<"$result"
	figure "$1" "$megabytes" "MB; $(calc "$wall" %.1f) s"
}

memory() {
	local copy
	for copy in deep{0..9}; do ln -sfn stack "$copy"; done
	heading "coadd: peak memory with -S 200M"
	peak "240 frames (the 24, ten times), median" 'coadd -j 2 -S 200M --combine median deep?/*.fits -o out.fits'
	peak "a mosaic of 20000 x 20000, from two frames" \
		'coadd -j 2 -S 200M --center 150,2 --size 20000 --scale 0.035 stack/frame00[12].fits -o out.fits'
	rm out.fits
}

for half in ${BENCH_ONLY:-speed memory}; do
	case $half in
	speed) speed ;;
	memory) memory ;;
	esac
done
