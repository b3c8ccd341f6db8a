# kv-run inside an allocation of a real Slurm.
# shellcheck disable=SC2016,SC2034 # code for the tasks, and settings that words.bash reads
load common
load words

@test "each task is a job step, and one that is killed is tried again" {
	[ -x /usr/sbin/slurmd ] || skip "needs slurmd"
	unshare --net --pid --fork --mount-proc true || skip "needs root, for namespaces"
	make_texts
	use_awkward_names
	BEFORE_MAP='echo "$SLURM_STEP_ID" >>"$trace/steps"'
	BEFORE_REDUCE='! once r || kill -KILL $$'
	word_job --slurm -o counts
	timeout 240 "$ROOT/tests/cli/with_slurm.sh" "$BATS_TEST_TMPDIR/slurm" salloc -n 2 "${JOB[@]}" 3>&-
	is_right counts
	[ "$(sort "$TRACE/steps" | xargs)" = "0 1 2 3 4 5" ]
	[ "$(tasks_begun reduce)" = 4 ]
}
