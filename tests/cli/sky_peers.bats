load common

check() {
	need_data "sky/$2"
	"$PYTHON" "$BATS_TEST_DIRNAME/sky_peers.py" "$1" "$DATA/sky/$2"
}

@test "2MASS: stars agree with SWarp and Montage, and matching keeps M101" {
	check m101 2mass-m101
}

@test "DECam: stars and noise agree with SWarp and Montage" {
	check decam decam-deep
}

@test "Bok: pixels and weights agree with SWarp and Montage" {
	check bok bok-dither
}

@test "every kind of WCS lands where astropy puts it" {
	check zoo wcs-zoo
}

@test "real SDSS files of both formats" {
	check sdss sdss
}
