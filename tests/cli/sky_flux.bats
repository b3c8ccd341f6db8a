load common

check() {
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_flux.py" "$1"
}

@test "stars keep their flux to 0.5% through each kernel, combination, sky and map" {
	check every_way
}

@test "a median of undersampled stars loses no more than the manual says" {
	check medians
}

@test "WEIGHT is the background's, and VARIANCE holds the stars too" {
	check full_variance
}

@test "the noise in an aperture follows from WEIGHT" {
	check aperture_noise
}

@test "clipping spares stars, with dithers and changing seeing" {
	check clipping_spares_stars
}

@test "clipping removes a trail on a bright sky, and records it" {
	check trails_go
}

@test "isolated bad pixels draw a warning, and can be filled" {
	check bad_pixels
}

@test "an input that would take nearly all the weight stops the run" {
	check quiet_inputs
}
