load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_align.py" "$1"
}

@test "frames with a poor WCS or none are aligned to 0.05 pixel and scaled to 0.5%" {
	check poor_and_missing_wcs
}

@test "without any WCS the result is on the first frame's pixels" {
	check no_wcs_at_all
}

@test "frames are matched through their neighbours" {
	check mosaic
}

@test "a frame that cannot be matched is named, and stops the run" {
	check strangers
}

@test "the scale is right where most stars are saturated" {
	check mostly_saturated
}

@test "stars and skies are rounds of mapping, with the same result" {
	check in_rounds
}

@test "2MASS frames with narrow overlaps are not paired by chance" {
	need_data sky/2mass-m101
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_align.py" narrow_overlaps "$DATA/sky/2mass-m101"
}
