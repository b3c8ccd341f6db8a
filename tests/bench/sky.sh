#!/usr/bin/env bash
# coadd against SWarp, both with two threads.  BENCH_ONLY=speed, mosaic, matching or memory runs one part.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

if [ ! -e stack/frame024.fits ]; then
	mkdir -p stack
	coadd-sim -n 24 --size 2048x1489 --dither 100 -o stack/frame
fi

# swarp_seconds COMBINE [INPUTS AND OPTIONS]
swarp_seconds() {
	seconds "$(command -v SWarp || command -v swarp) ${2:-stack/*.fits} -c /dev/null -NTHREADS 2 \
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
	figure "--align --match-flux" \
		"$(calc "$(seconds 'coadd -j 2 --align --match-flux stack/*.fits -o out.fits')" %.3f)" s
	ours=$(seconds 'coadd -j 2 --kernel area stack/*.fits -o out.fits')
	figure "--kernel area" "$(calc "$ours" %.3f)" "s; $(ratio "$ours" "$single") times Lanczos3"
	ours=$(seconds 'coadd -j 1 --sky none --kernel area stack/frame00[12].fits -o out.fits')
	versus "--kernel area, two frames, one thread" "$ours" \
		drizzle "$("$PYTHON" "$ROOT/tests/bench/sky_drizzle.py" out.fits stack/frame00[12].fits)"
}

mosaic() {
	local frame
	if [ ! -e mosaic/frame040.weight.fits ]; then
		mkdir -p mosaic
		coadd-sim -n 40 --size 1024 --dither 1500 --seed 2 -o mosaic/frame
		"$PYTHON" -c 'import numpy, astropy.io.fits
y, x = numpy.indices((1024, 1024), "f4") / 512 - 1
astropy.io.fits.writeto("mosaic/vignette", 1 - (x * x + y * y) / 5, overwrite=True)'
		for frame in mosaic/frame???.fits; do
			ln -sf vignette "${frame%.fits}.weight.fits"
		done
	fi
	heading "coadd: a mosaic of 40 frames of 1024 x 1024 with weight maps, 2 threads"
	versus weighted "$(seconds 'coadd -j 2 mosaic/frame???.fits -o out.fits' 5)" \
		SWarp "$(swarp_seconds WEIGHTED 'mosaic/frame???.fits -WEIGHT_TYPE MAP_WEIGHT')"
}

matching() {
	local count
	heading "coadd-plan --sky match: frames of 64 x 64 that all overlap, 2 threads"
	for count in 100 1000 10000; do
		if [ ! -d "pile$count" ]; then
			mkdir "pile$count"
			coadd-sim -n $count --size 64 --dither 10 -o "pile$count/f"
		fi
		figure "$count frames" \
			"$(calc "$(seconds "coadd-plan -j 2 --sky match pile$count/*.fits" 1)" %.2f)" s
	done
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

for part in ${BENCH_ONLY:-speed mosaic matching memory}; do
	case $part in
	matching) matching ;;
	speed) speed ;;
	mosaic) mosaic ;;
	memory) memory ;;
	esac
done
