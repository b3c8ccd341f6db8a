# kv-run on this machine: results, resuming, and failures.
# shellcheck disable=SC2016,SC2034 # code for the tasks, and settings that words.bash reads
load common
load words

setup() {
	enter_sandbox
	make_texts
}

@test "a word count, which a second run only prints" {
	count_words >first 2>said
	is_right first
	[ ! -s said ]
	count_words -j 1 -o second
	cmp first second
	[ "$(tasks_begun map) $(tasks_begun reduce)" = "6 3" ]
}

@test "awkward names stay names, also in a dry run" {
	use_awkward_names
	count_words --dry-run >../script
	[ ! -e "$WORK" ]
	[ ! -e "$TRACE/map" ]
	count_words | is_right
	rm -r "$WORK"
	bash -c "$(cat ../script)" map | is_right
	[ -z "$(find "$BATS_TEST_TMPDIR" -name hacked)" ]
}

@test "{} is the part or the shard, and \"\$@\" places the files" {
	run -0 kv-run --work work --maps 2 --reduces 2 --map 'echo "{}" "$@" | tr " " _' \
		--reduce 'sed -n "s/./shard{} &/p"' text1 text2
	[ "$(cut -d ' ' -f 2 <<<"$output" | sort | xargs)" = "1/2_text1_text2 2/2_text1_text2" ]
	[ "$(grep -c '^shard[12] ' <<<"$output")" = 2 ]
}

@test "a mapper may have nothing to say" {
	: >text3
	count_naively "${TEXTS[@]}" >wanted
	count_words | is_right
}

@test "streams keep their tally through the shuffle" {
	kv-run --work work --maps 5 --reduces 3 --map "$SLUICE_BUILD/tests/cli/kv_mapper --part {}" \
		--reduce cat | kv-sum >found
	"$SLUICE_BUILD/tests/cli/kv_mapper" | kv-sum | cmp - found
}

@test "a mapper and a reducer that are killed half way are tried again" {
	BEFORE_MAP='! once m || { printf "w1\t5\n"; kill -KILL $$; }'
	BEFORE_REDUCE='! once r || { printf "w1\t5\n"; kill -KILL $$; }'
	count_words | is_right
	[ "$(tasks_begun map) $(tasks_begun reduce)" = "7 4" ]
}

@test "a task that is killed whole, which Parallel logs with status 0" {
	BEFORE_REDUCE='! once r || kill -KILL 0'
	count_words | is_right
}

@test "a task that hangs is ended by --timeout" {
	BEFORE_MAP='! once m || sleep 600'
	count_words --timeout 2000ms | is_right
}

@test "a task that times out or exits with 255 is tried no more than --tries times" {
	for ending in 'exit 255' 'exec sleep 600'; do
		rm -rf work tries
		refuses 1 'did not finish' kv-run --work work --maps 1 --tries 2 --timeout 1 \
			--map "echo {} >>tries; $ending" --reduce cat
		[ "$(wc -l <tries)" = 2 ]
	done
}

@test "a failure within a pipeline fails the job, which then resumes" {
	BEFORE_MAP='[ "$1" != text6 ] || test -e "$trace/mended" | cat'
	refuses 1 'work: 1 of 6 map tasks did not finish' count_words -j 1 --tries 2 -o counts
	grep 'map 6 failed on .*status 1' "$BATS_TEST_TMPDIR/stderr"
	[ ! -e counts ]
	touch "$TRACE/mended"
	count_words | is_right
	[ "$(tasks_begun map)" = 8 ]
}

@test "a reducer that always fails gives no output" {
	BEFORE_REDUCE='[ {} != 2 ]'
	refuses 1 'of 3 reduce tasks did not finish' count_words
	[ ! -s "$BATS_TEST_TMPDIR/stdout" ]
}

@test "resuming redoes only what is cut, flipped or missing" {
	count_words | is_right
	truncate -s -7 work/map/1/shard2
	flip_bit work/map/4/shard2 100
	rm work/map/5/checksums
	flip_bit work/reduce/2/output 10
	count_words 2>said | is_right
	[ "$(tasks_begun map) $(tasks_begun reduce)" = "9 4" ]
	[ "$(grep -c 'is damaged' said)" = 4 ]
}

@test "a shard that is damaged while the job runs is made again" {
	BEFORE_REDUCE='! once r || sed -i 1s/1$/9/ work/map/2/shard3'
	count_words -j 1 | is_right
	[ "$(tasks_begun map)" = 7 ]
}

@test "the driver is killed, with its tasks or alone, and resumed" {
	BEFORE_MAP='[ "$1" != text4 ] || ! once map4 || sleep 600'
	BEFORE_REDUCE='[ {} != 2 ] || ! once reduce2 || { echo $$ >"$trace/pid"; exec sleep 600; }'
	word_job -j 1 -o counts
	"${JOB[@]}" 3>&- &
	await test -d "$TRACE/map4"
	refuses_too=$("${JOB[@]}" 2>&1 || true)
	signal_tree KILL $!
	wait $! || true
	[[ $refuses_too == *"another kv-run is at work"* ]]
	"${JOB[@]}" 3>&- &
	await test -s "$TRACE/pid"
	kill -KILL $!
	await test ! -e "/proc/$(cat "$TRACE/pid")/cwd"
	[ ! -e counts ]
	"${JOB[@]}"
	is_right counts
	[ "$(tasks_begun map) $(tasks_begun reduce)" = "7 4" ]
	[ ! -e work/tmp ]
}

@test "changed commands or inputs are not resumed" {
	mkdir side
	echo 1 >side/note
	count_words --with side | is_right
	touch text1
	count_words --with side | is_right
	BEFORE_MAP=true refuses 1 'have changed' count_words --with side
	BEFORE_REDUCE=true refuses 1 'have changed' count_words --with side
	refuses 1 '"--reduces 3", and now has "--reduces 2"' count_words --with side --reduces 2
	refuses 1 'have changed' count_words --with side text1
	sed -i 1s/w/v/ text5
	refuses 1 'now has "input text5' count_words --with side
	echo 2 >side/note
	refuses 1 'now has "--with side' count_words --with side
	count_naively "${TEXTS[@]}" >wanted
	count_words --with side --restart-if-changed | is_right
}

@test "a change between the samples of a large file is noticed" {
	truncate -s 20M large
	count_words --maps 1 --reduces 1 --with large >/dev/null
	flip_bit large 10000
	refuses 1 'now has "--with large' count_words --maps 1 --reduces 1 --with large
}

@test "an input that changes while the job runs spoils it" {
	BEFORE_MAP='[ "$1" != text6 ] || echo more >>text1'
	refuses 1 'an input changed while the job ran' count_words
	[ ! -e work/map ]
}

@test "resuming warns of a file that is named but not watched" {
	BEFORE_MAP='test -e wanted'
	count_words --maps 1 --reduces 1 >/dev/null
	count_words --maps 1 --reduces 1 2>&1 >/dev/null | grep 'wanted: is neither watched'
}

@test "a full disk is a failure, and the job resumes once there is room" {
	unshare -rm true || skip "needs a mount namespace"
	mkdir disk
	WORK=disk/work
	word_job -o counts
	# Room runs out in the scripts, in the map tasks and in the last of them.
	for room in 8k 120k 180k; do
		unshare -rm bash -ec '
			mount -t tmpfs -o "size=$0" none disk
			"$@" 2>said && exit 1
			[ ! -e counts ]
			mount -o remount,size=8m disk
			"$@"' $room "${JOB[@]}"
		grep 'No space left' said
		is_right counts
		rm counts
	done
}

@test "misuse" {
	local job=(kv-run --work work --map cat --reduce cat)
	refuses 2 'are all needed' "${job[@]}" text1
	refuses 2 'has no \{\}.* 1 for 2 tasks' "${job[@]}" --maps 2 text1
	refuses 2 'standard input' "${job[@]}" --maps 1 -
	refuses 2 'needs --sshlogin' "${job[@]}" --maps 1 --transfer text1
	refuses 2 'relative name' "${job[@]}" --maps 1 --transfer --sshlogin : --with "$PWD/text2" text1
	refuses 2 'holds other files' "${job[@]}" --maps 1 --work . text1
	refuses 2 'among the inputs' "${job[@]}" --maps 1 .
	refuses 2 'is also an input' "${job[@]}" --maps 1 text1 -o text1
	refuses 2 'needs an allocation' env -u SLURM_JOB_ID "${job[@]}" --maps 1 --slurm text1
	refuses 1 'absent: No such file' "${job[@]}" --maps 1 absent
	refuses 1 'not a file or a folder' "${job[@]}" --maps 1 <(echo)
	[ ! -e lock ]
}

@test "progress is shown on a terminal" {
	BEFORE_MAP='sleep 0.4'
	word_job -j 1 --reduces 1 -o counts
	SHELL=$BASH script -qec "$(printf '%q ' "${JOB[@]}")" /dev/null | grep -a 'kv-run: [1-5] of 6 map tasks'
}
