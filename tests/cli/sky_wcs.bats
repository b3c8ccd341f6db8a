load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_wcs.py" "$1"
}

@test "every spelling of a WCS lands where astropy puts it" {
	check spellings
}

@test "look-up tables of distortion are applied" {
	check lookup_tables
}

@test "a TPD distortion is applied" {
	check polynomial
}

@test "a cylindrical map that runs from 0 to 360 degrees is used whole" {
	check long_cylinders
}

@test "so is one with SIP or PV cards, as an image and as a grid" {
	check far_parts
}

@test "the ends of such a map are joined" {
	check seams
}

@test "junk cards do no harm, and a repeated card is named" {
	check junk
}

@test "every projection lands where astropy puts it" {
	check projections
}

@test "a further axis may shift the sky, and does no other harm" {
	check further_axes
}

@test "missing cards get wcslib's defaults, but not in a stack, nor absurd ones" {
	check defaults
}

@test "supergalactic axes are read and written" {
	check supergalactic
}
