# For the tests of the XPCS tools: `load xpcs_tools`, after `load common`.

# Run the Python on standard input, with numpy, h5py and the helper modules at hand.
py() {
	{
		echo 'import sys, h5py, numpy as np, xpcs_files as files, xpcs_oracle as oracle'
		cat
	} | PYTHONPATH=$ROOT/tests/cli OPENBLAS_NUM_THREADS=1 "$PYTHON" - "$@"
}

# g2 ARGUMENT...: the whole pipeline, with these arguments for xpcs-map.
g2() {
	xpcs-map "$@" | xpcs-sort | xpcs-corr | qnorm
}

# events ARGUMENT...: what xpcs-map finds without a q-map, as lines of "frame pixel count".
events() {
	xpcs-map --text "$@" | awk '$2 == "events" { print $4, ($1 - 1) * 256 + $3, $5 }' |
		LC_ALL=C sort -k 1,1n -k 2,2n
}
