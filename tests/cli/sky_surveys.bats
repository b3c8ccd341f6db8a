load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_surveys.py" "$1"
}

@test "maps are paired by the surveys' names" {
	check by_name
}

@test "maps are paired by PRODTYPE, EXTNAME and HDUCLAS" {
	check by_header
}

@test "a table names images, maps, scales and zero points" {
	check by_table
}

@test "asinh pixels, zero points for one second and gains are honoured" {
	check photometry
}

@test "cards that the inputs share reach the result" {
	check carried_cards
}

@test "a star at the pole or the rim of a map of the whole sky keeps its flux" {
	check poles
}

@test "a faint star keeps its flux under a rough map, and an inverted map draws a warning" {
	check rough_and_inverted_maps
}

@test "a star keeps its flux where the pixels of the grid are long" {
	check long_pixels
}

@test "--source-noise overrides what a map seems to hold" {
	check declared_source_noise
}
