load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_inputs.py" "$1"
}

@test "every BITPIX, blank, compression and spare axis" {
	check encodings
}

@test "names are literal; lists and name[n]" {
	check names
}

@test "empty and dead extensions are left out, with a warning" {
	check dead_detectors
}

@test "SCI, ERR and DQ extensions; blank ranges and trimmed edges" {
	check space_telescope
}

@test "weight, variance and rms maps, and masks" {
	check maps
}

@test "a map with an unusual name is neither stacked nor ignored" {
	check odd_map_names
}

@test "the name of an extension or a suffix tells what its map holds" {
	check kinds_of_map
}

@test "a pixel has the largest variance under its kernel" {
	check variance_under_kernel
}

@test "the table of inputs, and warnings of outliers" {
	check outliers
}

@test "FLXSCALE and zero points" {
	check flux_scales
}

@test "zero points hold among several cards, and for surface brightness" {
	check zero_points
}

@test "both SDSS formats come out in nanomaggies" {
	check sdss
}

@test ".head files override headers" {
	check head_files
}

@test "old and sloppy WCS cards" {
	check old_headers
}

@test "earlier outputs, and mixed filters or units, are refused" {
	check careless
}

@test "bad files and strays are refused by name, or skipped" {
	check bad_files
}
