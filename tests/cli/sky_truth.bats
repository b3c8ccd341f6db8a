load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_truth.py" "$1"
}

@test "each kernel keeps flux to 0.1%, position to 0.01 pixel, and Lanczos3 the width" {
	check kernels
}

@test "Lanczos kernels follow their formula, and stop at the edge" {
	check lanczos_formula
}

@test "counts or brightness are kept on finer and coarser grids" {
	check scales
}

@test "WEIGHT tells the noise of the result" {
	check weights_tell_the_noise
}

@test "exact area keeps flux at any scale and pixfrac" {
	check drizzle
}

@test "the automatic grid is right across RA 0 and at the poles" {
	check awkward_places
}

@test "FK4, FK5, galactic and ecliptic frames agree with astropy" {
	check frames
}

@test "grids from options, templates and images" {
	check grids
}

@test "SIP, and PV on TAN, are honoured" {
	check distortion
}

@test "maps of the whole sky are right up to their seams" {
	check whole_sky
}

@test "each way to combine follows its formula" {
	check statistics
}

@test "clipping follows its formula" {
	check clipping_formula
}

@test "clipping works without a GAIN card" {
	check clipping_needs_no_gain
}

@test "the mesh finds the sky, and warns of a galaxy" {
	check mesh
}

@test "matching removes planes and spares a galaxy" {
	check match
}

@test "matching works in a stack too deep to compare all pairs" {
	check deep_match
}

@test "tiles are cut-outs of the single file, and join into it" {
	check tiles
}

@test "headers are right, and pass fitsverify" {
	check headers
}
