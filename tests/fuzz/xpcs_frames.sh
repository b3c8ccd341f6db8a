# shellcheck shell=bash
# Seeds: a few small frames in each format.
xpcs-sim --uniform 0.3 --shape 4x5 --frames 3 --bins 1 -o sparse.imm
xpcs-sim --uniform 0.3 --shape 4x5 --frames 3 --bins 1 --format imm-raw -o raw.imm
xpcs-sim --uniform 0.000005 --frames 12 --bins 1 -o events.bin
printf 'time,row,col,count\n0.5,1,2,3\n2,3,4,1\n1,0,0,1\n' >photons.csv
PYTHONPATH=$(dirname "$0")/../cli "${PYTHON:-/usr/bin/python3}" -B - <<'END'
import fabio, numpy as np, xpcs_files as files
frames = files.speckle(3, 4, 5)
np.save("stack", frames)
files.write_chx("run.cmp", frames)
files.write_imm("lost.imm", frames, numbers=[0, 1, 5])
for ending in "cbf", "tif", "edf":
    type(fabio.factory(ending + "image"))(frames[0].astype("i4")).write("frame." + ending)
END
