#!/usr/bin/env bash
# Index half a minute of MUSER-I that has a period of heavy loss and a pause, then ask about it.
set -euo pipefail

echo "== ndb: an index of telescope frames"
rm -rf ndb-frames ndb-demo.ndb
ndb-sim --start 2015-11-01T12:00:00+08:00 --files 2 --frames 1920 --loss 0.0025 -o ndb-frames
ndb-sim --start 2015-11-01T12:00:13+08:00 --frames 1920 --loss 0.05 --seed 2 -o ndb-frames/storm
ndb-sim --start 2015-11-01T12:00:24+08:00 --frames 1920 --seed 3 -o ndb-frames/calm
ndb-index --db ndb-demo.ndb ndb-frames
echo "The index of $(du -sm --apparent-size ndb-frames | cut -f 1) MB of frames takes $(wc -c <ndb-demo.ndb) bytes."

ndb-query --db ndb-demo.ndb --start 2015-11-01T04:00:05Z --end 2015-11-01T04:00:05.05Z --band 2 |
	cut -f 1,2,4-
ndb-query --db ndb-demo.ndb --summary --max-gap 0.5s
ndb-query --db ndb-demo.ndb --summary --max-gap 0.5s --every 0.5s | kv-plot -o ndb-coverage.png
rm -r ndb-frames
