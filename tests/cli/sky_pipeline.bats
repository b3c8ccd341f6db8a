load common
load manual

setup() {
	enter_sandbox
	coadd-sim -n 5 --size 150x110 --dither 40 -o f
	coadd-plan f00?.fits >plan
}

# The file without its HISTORY cards and its padding, which depend on the commands.
content() {
	od -An -v -tx8 -w80 "$1" | grep -v '^ 2059524f54534948\|^\( 2020202020202020\)*$'
}

same_result() {
	cmp <(content "$1") <(content "$2")
}

@test "the pipeline gives the pixels of the single process" {
	for options in '' '--sky match' '--kernel area --pixfrac 0.7' '--scale 0.9 --sky none'; do
		read -ra words <<<"$options"
		coadd-plan "${words[@]}" f00?.fits >plan
		for combine in weighted median clipped; do
			coadd "${words[@]}" --combine $combine f00?.fits -o one.fits
			coadd-map --plan plan f00?.fits | kv-sort | coadd --combine $combine >piped.fits
			same_result one.fits piped.fits
		done
	done
}

@test "bytes do not depend on threads or memory, and a fine grid takes several tasks" {
	coadd -j 1 --scale 0.02 f00[12].fits -o one.fits
	coadd -j 3 -S 8M --scale 0.02 f00[12].fits -o other.fits
	cmp one.fits other.fits
	cmp <(coadd-map -j 1 --plan plan) <(coadd-map -j 4 --plan plan)
	cmp <(coadd-plan -j 1 --sky match f00?.fits) <(coadd-plan -j 4 --sky match f00?.fits)
}

@test "the plain C path passes the checks against truth" {
	SLUICE_CPU=plain "$PYTHON" "$BATS_TEST_DIRNAME/sky_truth.py" lanczos_formula
	SLUICE_CPU=plain "$PYTHON" "$BATS_TEST_DIRNAME/sky_truth.py" statistics
}

@test "text streams survive sort -n, and parts may come in any order" {
	coadd --kernel area --combine median f00?.fits -o one.fits
	coadd-plan --text --kernel area f00?.fits >plan
	for part in 3 1 2; do coadd-map --text --plan plan --part $part/3 f00?.fits; done |
		sort -n | coadd --combine median -o piped.fits
	same_result one.fits piped.fits
}

@test "a mapper opens only its share, wherever the files now lie" {
	coadd f00?.fits -o one.fits
	mkdir 'new place'
	mv f00[12].fits 'new place'
	coadd-map --plan plan f003.fits f004.fits f005.fits >b.kv
	rm f00?.fits
	coadd-map --plan plan --part 1/2 'new place'/f00[12].fits gone/f00{3,4,5}.fits >a.kv
	kv-sort b.kv a.kv | coadd -o piped.fits
	same_result one.fits piped.fits
}

@test "shards are reduced apart and finished in any order" {
	coadd --combine clipped f00?.fits -o one.fits
	coadd-map --plan plan | kv-split -n 3 -o shard
	for i in 1 2 3; do kv-sort shard$i | coadd --combine clipped --partial >reduced$i; done
	kv-cat --text reduced2 | coadd --partial --text >again2
	cat reduced3 again2 reduced1 | coadd -o piped.fits
	same_result one.fits piped.fits
	refuses 1 'shard 2/3 .* is missing' coadd reduced1 reduced3 -o x.fits
	refuses 2 'combined already' coadd --combine mean reduced1 reduced2 reduced3 -o x.fits
	[ ! -e x.fits ]
}

@test "lost, doubled, foreign, cut and unsorted parts are refused" {
	coadd-map --plan plan f00[1-4].fits >most.kv
	coadd-map --plan plan f005.fits >last.kv
	kv-sort most.kv >sorted.kv
	refuses 1 'part 5/5 .* is missing' coadd sorted.kv -o x.fits
	refuses 1 'part 5/5 .* is missing' coadd --partial sorted.kv -o x.fits
	coadd --incomplete sorted.kv -o quick.fits 2>&1 | grep incomplete
	grep -a 'INCOMPL =' quick.fits >/dev/null
	kv-sort most.kv last.kv last.kv >sorted.kv
	refuses 1 'counted twice' coadd sorted.kv -o x.fits
	refuses 1 'not sorted' coadd most.kv -o x.fits
	kv-sort most.kv last.kv -o sorted.kv
	truncate -s -100 sorted.kv
	refuses 1 'end marker' coadd sorted.kv -o x.fits
	refuses 1 'is empty' coadd -o x.fits </dev/null
	refuses 1 'coadd-map' coadd plan -o x.fits
	coadd-sim -n 1 --size 150x110 --seed 2 -o f
	refuses 1 'f001.fits: is not the file that was planned' coadd-map --plan plan -o x.fits
	refuses 1 'quick.fits: is not in the plan' coadd-map --plan plan quick.fits
	[ ! -e x.fits ]
}

@test "kv-run gives the single-machine result, with the skies matched in an earlier round" {
	coadd --sky match --combine median f00?.fits -o one.fits
	coadd-plan --sky match --unsolved f00?.fits >draft
	kv-run --work bins --maps 2 --reduces 2 --with draft --map 'coadd-map --plan draft --part {}' \
		--reduce cat f00?.fits | coadd-plan --solve draft >plan
	kv-run --work pixels --maps 7 --reduces 2 --with plan --map 'coadd-map --plan plan --part {}' \
		--reduce 'coadd --combine median --partial' f00?.fits | coadd -o many.fits
	same_result one.fits many.fits
	coadd-map --plan draft f001.fits >some.kv
	refuses 1 'is missing' coadd-plan --solve draft some.kv
}

@test "reducers write their own tiles, and the receipts prove that none is lost" {
	coadd --tile 100 --overlap 10 f00?.fits -o one.fits --weight-file one.weight.fits
	coadd-plan --tile 100 --overlap 10 f00?.fits >plan
	coadd-map --plan plan | kv-split -n 2 -o shard
	for i in 1 2; do
		kv-sort shard$i | coadd --own-tiles -o own.fits --weight-file own.weight.fits >receipt$i
	done
	coadd receipt1 receipt2 | tail -n +2 | cut -f 2 | sort >listed
	diff listed <(printf '%s\n' own-*[0-9].fits | sort)
	[ "$(wc -l <listed)" -gt 4 ]
	for tile in one-*.fits; do same_result "$tile" "own${tile#one}"; done
	refuses 1 'is missing' coadd receipt1
}

@test "old tiles beside new ones draw a warning" {
	coadd --tile 100 f00?.fits -o t.fits
	run -0 coadd --tile 100 --only 1-1 f00?.fits -o t.fits
	[[ $output != *'earlier run'* ]]
	run -0 coadd --tile 200 f00?.fits -o t.fits
	[[ $output == *'is a tile of an earlier run'* ]]
	coadd --tile 200 --own-tiles f00?.fits -o t.fits >written
	run -0 coadd written
	[[ $output == *'is a tile of an earlier run'* ]]
}

@test "the recipe makes only the tiles that have changed" {
	printf '%s\n' 'NAXIS1=600' 'NAXIS2=600' "CTYPE1='RA---TAN'" "CTYPE2='DEC--TAN'" 'CRVAL1=150' \
		'CRVAL2=2' 'CRPIX1=300' 'CRPIX2=300' 'CDELT1=-1.1e-4' 'CDELT2=1.1e-4' >grid.head
	survey() { make -f "$ROOT/share/make/coadd.mk" IMAGES='f0*.fits' GRID=grid.head TILE=128 "$@"; }
	agrees() {
		rm -rf fresh
		mkdir fresh
		coadd --grid grid.head --tile 128 "$@" f0*.fits -o fresh/coadd.fits
		diff <(cd fresh && ls -- *.fits) <(cd tiles && ls -- *.fits)
		for tile in fresh/*; do same_result "$tile" "tiles/${tile#*/}"; done
	}
	survey
	agrees
	survey | grep ' 0 tiles'
	touch marker
	coadd-sim -n 1 --size 60 --dither 200 --seed 5 -o f09
	coadd-plan --grid grid.head --tile 128 --list f09001.fits | tail -n +2 | cut -f 1 | sort >touched
	survey
	agrees
	diff touched <(find tiles -name 'coadd-*.fits' -newer marker | grep -o '[0-9]*-[0-9]*\.' | tr -d . | sort)
	survey NAME=other IMAGES=f001.fits
	rm tiles/other-*
	survey | grep ' 0 tiles'
	rm tiles/coadd-3-3.fits
	survey | grep ' 1 tiles'
	rm f09001.fits
	survey COMBINE=median NODES=: MAPS=2 REDUCES=2
	agrees --combine median
}

@test "the recipe resumes an interrupted job on nodes, unless an image was touched" {
	survey() { make -f "$ROOT/share/make/coadd.mk" IMAGES='f0*.fits' GRID=f001.fits NODES=: MAPS=1 REDUCES=1; }
	mkdir -p tiles/coadd-inputs.tsv # which makes the last step fail
	run ! survey
	before=$(stat -c %y tiles/.coadd.state/plan)
	run ! survey
	[[ $output == *'already done'* ]]
	[ "$(stat -c %y tiles/.coadd.state/plan)" = "$before" ]
	rmdir tiles/coadd-inputs.tsv
	touch f002.fits
	run -0 survey
	[[ $output != *'already done'* ]]
}

@test "options that cannot work are misuse" {
	refuses 2 'needs --kernel area' coadd --pixfrac 0.5 f001.fits -o x.fits
	refuses 2 'already sets' coadd --grid f001.fits --scale 1 f001.fits -o x.fits
	refuses 2 'longitude,latitude' coadd --center 150,91 f001.fits -o x.fits
	refuses 2 'at most half' coadd --tile 100 --overlap 51 f001.fits -o x.fits
	refuses 2 "no tile '9-9'" coadd --tile 100 --only 9-9 f001.fits -o x.fits
	refuses 2 'tiles need -o' coadd --tile 100 f001.fits
	refuses 2 'plain FITS' coadd f001.fits -o x.fits.gz
	refuses 2 'also an input' coadd f001.fits -o f001.fits
	refuses 2 'give this option to coadd-plan' coadd --sky none <plan
}

@test "streams of the first release still open" {
	fixtures=$ROOT/tests/fixtures/v1
	coadd "$fixtures/coadd_pixels.kv" -o a.fits
	coadd "$fixtures/coadd_combined.kv" -o b.fits
	coadd-plan --solve "$fixtures/coadd_draft.kv" "$fixtures/coadd_bins.kv" >solved
	coadd-map --plan solved "$fixtures"/coadd_frame00[12].fits | kv-sort | coadd -o c.fits
	coadd-map --plan "$fixtures/coadd_plan.kv" "$fixtures"/coadd_frame00[12].fits | kv-sort |
		coadd -o d.fits
	coadd --sky match "$fixtures"/coadd_frame00[12].fits -o today.fits
	for name in a b c d; do
		"$PYTHON" -c 'import sys, numpy; from astropy.io import fits
for a, b in zip(*map(fits.open, sys.argv[1:])): numpy.testing.assert_allclose(a.data, b.data, 1e-4)
' $name.fits today.fits
	done
	[ "$(coadd "$fixtures/coadd_tiles.kv" | xargs)" = 'tile file 1-1 t-1-1.fits' ]
}

@test "streams of version 2 still open" {
	frames=("$ROOT"/tests/fixtures/v1/coadd_frame00[12].fits) fixtures=$ROOT/tests/fixtures/v2
	coadd --combine clipped "$fixtures/coadd_pixels.kv" -o a.fits
	coadd "$fixtures/coadd_combined.kv" -o b.fits
	same_result a.fits b.fits
	grep -a "EXTNAME = 'VARIANCE'" b.fits >/dev/null
	coadd-map --plan "$fixtures/coadd_plan.kv" "${frames[@]}" | kv-sort | coadd -o c.fits
	coadd --interpolate "${frames[@]}" -o today.fits
	same_result c.fits today.fits
	coadd-plan --text --solve "$fixtures/coadd_draft.kv" "$fixtures/coadd_stars.kv" | grep MATRIX
}

@test "kv-plot draws an image north up, and three bands in colour" {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_pictures.py"
	coadd f00?.fits -o out.fits
	for kind in image weight depth; do kv-plot --kind $kind out.fits -o $kind.png; done
	kv-plot out.fits out.fits out.fits -o colour.pdf
	refuses 1 'f001.fits: has no DEPTH' kv-plot --kind depth f001.fits -o x.png
	refuses 1 'f002.fits: is not on the grid' kv-plot f001.fits f001.fits f002.fits -o x.png
	refuses 2 'or three' kv-plot f001.fits f002.fits -o x.png
}

@test "the examples of the manual run" {
	mkdir tutorial
	(cd tutorial && RECIPES=$ROOT/share/make run_examples sluice-coadd.7 all)
	for page in coadd coadd-plan coadd-map coadd-sim; do
		mkdir $page
		(cd $page && run_examples $page.1)
	done
}
