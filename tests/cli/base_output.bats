# What -o, a full disk and signals do, in any tool.
load common

setup() {
	enter_sandbox
	seq 100000 199999 | sed 's/$/\t1/' >in
}

# has_output_open PID: a file in this folder, which may have no name yet.
has_output_open() {
	[ -n "$(find "/proc/$1/fd" -lname "$PWD/[#.]*")" ]
}

@test "-o replaces a file only on success, and keeps its mode" {
	echo old >out
	chmod 640 out
	refuses 1 'not a number' kv-sum -o out in <(printf 'a\tb\n')
	[ "$(cat out)" = old ]
	kv-sum -o out in
	cmp in out
	[ "$(stat -c %a out)" = 640 ]
	(umask 077 && kv-sum -o new in)
	[ "$(stat -c %a new)" = 600 ]
}

@test "-o follows links, even to a file that is not there yet" {
	mkdir folder
	ln -s target folder/link
	ln -s folder/link out
	kv-sort -o out in
	[ -L out ]
	cmp in folder/target
	ln -s loop loop
	refuses 1 'loop: Too many levels' kv-sort -o loop in
}

@test "-o writes pipes and open descriptors directly" {
	mkfifo pipe
	kv-sort -o pipe in &
	cmp in pipe
	wait $!
	[ -p pipe ]
	kv-sort -o /dev/stdout in | cmp - in
	echo first >log
	kv-sort -o /dev/fd/5 in 5>>log
	cmp log <(echo first && cat in)
}

@test "the output cannot be an input, by any name" {
	cp in before
	ln in hard
	ln -s in soft
	for name in in ./in hard soft; do
		refuses 2 'is also an input' kv-sort -o $name in
	done
	refuses 2 'is also an input' sh -c 'kv-sort -o in <in'
	refuses 2 'stdout: is also an input' sh -c 'kv-sort in >>in'
	cp in shard2
	refuses 2 'is also an input' kv-split -n 2 -o shard shard2
	cmp in before
}

@test "-o respects write protection" {
	local as_user=()
	[ "$(id -u)" != 0 ] || as_user=(setpriv --bounding-set=-dac_override)
	"${as_user[@]}" true || skip "needs to drop root's privileges"
	echo precious >out
	chmod a-w out
	refuses 1 'out: Permission denied' "${as_user[@]}" kv-sort -o out in
	[ "$(cat out)" = precious ]
}

@test "an output that cannot be made or filled is an error" {
	refuses 1 'absent/out: cannot create' kv-sort -o absent/out in
	refuses 1 'Is a directory' kv-sort -o . in
	refuses 1 'No space left' sh -c 'kv-sort in >/dev/full'
	refuses 1 'No space left' sh -c 'echo a | kv-sort >/dev/full'
	refuses 1 'No space left' sh -c 'kv-sort --help >/dev/full'
	refuses 1 'out: cannot write: File too large' bash -c 'ulimit -f 64 && kv-sort -o out in'
	refuses 1 'spilling past -S' bash -c 'ulimit -f 64 && kv-sort -S 64K -o out in'
	refuses 1 'see TMPDIR' env TMPDIR=absent kv-sort -S 64K -o out in
	[ ! -e out ]
}

@test "plain lines under the name of another format draw a warning" {
	kv-sum -o sums.gz in 2>said
	grep -q 'sums.gz: is written as plain' said
	kv-sort -o sorted.tsv in 2>said
	[ ! -s said ]
}

@test "a closed pipe ends a tool silently, even where SIGPIPE is ignored" {
	cat in in in >long
	for handling in - ''; do
		# shellcheck disable=SC2016 # expanded by the inner shell
		run bash -c 'trap "$0" PIPE; kv-sort long | head -n 1 >/dev/null; echo "${PIPESTATUS[0]}"' "$handling"
		[ "$output" = 141 ]
	done
}

@test "a signal leaves no temporary file, not even SIGKILL" {
	local signal status
	mkfifo pipe
	for signal in 15 9; do
		kv-sort -o out pipe &
		exec 5>pipe
		head -n 5 in >&5
		await has_output_open $!
		kill -$signal $!
		status=0
		wait $! || status=$?
		exec 5>&-
		[ $status = $((128 + signal)) ]
		[ "$(ls -A)" = $'in\npipe' ]
	done
}
