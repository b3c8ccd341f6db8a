# shellcheck shell=bash
# Seeds: a few frames of each format.
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$(dirname "$0")/../cli "${PYTHON:-/usr/bin/python3}" - <<'END'
from ndb_frames import *
forms = [Muser(1), Vdif([0, 1], size=64), Vdif(rate=2, edv=0, legacy=True, size=24), Mark5b(),
         Drx(), Guppi(), Described(), Mark4(8)]
for number, form in enumerate(forms):
    frames = [(slot, thread) for slot in (0, 1, 2, 5, 6, 7) for thread in form.threads]
    write(str(number), form, elapsed(2016, 3, 1, 0, 0, 0), frames[:100000 // form.bytes])
open("dada", "wb").write(dada(bytes(400), HDR_SIZE=400, MJD_START=57448.0))
open("filterbank", "wb").write(filterbank(bytes(64), nsamples=4))
open("described", "wb").write(Described.text.encode() + b"\0" + open("6", "rb").read())
END
