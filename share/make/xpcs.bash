# shellcheck shell=bash
# The shell code of xpcs.mk: bash xpcs.bash OUT FUNCTION [ARGUMENT]...
#
# A step that fails leaves its messages in PRODUCT.failed, beside the product.
set -eu -o pipefail
shopt -s nullglob
out=$1
shift

# step RUN PRODUCT COMMAND: put the run's name before each of the command's messages.
step() {
	local file=$out/$1_$2 said line status=0
	rm -f -- "$file.failed" "$out/failed.tsv"
	[ "$2" = results.hdf ] || [ ! -e "$out/$1_results.hdf.failed" ] || return 1
	mkdir -p -- "${file%/*}"
	{ said=$(bash -e -o pipefail -c "$3" 2>&1 >&3) || status=$?; } 3>&1
	while IFS= read -r line; do
		[ -z "$line" ] || printf '%s: %s\n' "$1" "$line" >&2
	done <<<"$said"
	[ $status = 0 ] || printf '%s\n' "${said:-ended with status $status}" >"$file.failed"
	return $status
}

# try RUN PRODUCT COMMAND: the same, but a failure that has been recorded counts as success.
try() {
	step "$@" || [[ -e $out/$1_$2.failed || -e $out/$1_results.hdf.failed ]]
}

# summarize RUN...: a row for each good run.  What an earlier, good try has left does not count.
summarize() {
	local run lines rows=()
	for run; do
		[[ ! -e $out/${run}_results.hdf.failed && ! -e $out/${run}_diffusion.tsv.failed ]] || continue
		mapfile -t lines <"$out/${run}_diffusion.tsv"
		[ ${#rows[@]} != 0 ] || rows=("run	${lines[0]}")
		rows+=("$run	${lines[-1]}")
	done
	rm -f -- "$out/diffusion.tsv"
	[ ${#rows[@]} != 0 ] || return 0
	printf '%s\n' "${rows[@]}" >"$out/.diffusion.tsv"
	mv -- "$out/.diffusion.tsv" "$out/diffusion.tsv"
}

# list_failures RUN...: write failed.tsv, and fail, if any step has failed.
list_failures() {
	local run file product reason rows=()
	for run; do
		for file in "$out/${run}"_{results.hdf,fits.tsv,diffusion.tsv,report.???}.failed; do
			[ -e "$file" ] || continue
			product=${file##*_} reason=$(tr '\t' ' ' <"$file")
			rows+=("$run	${product%%.*}	${reason//$'\n'/ | }")
		done
	done
	rm -f -- "$out/failed.tsv"
	[ ${#rows[@]} != 0 ] || return 0
	printf '%s\n' 'run	step	reason' "${rows[@]}" >"$out/failed.tsv"
	echo "xpcs.mk: these steps failed, as $out/failed.tsv also says:" >&2
	printf '%s\n' "${rows[@]}" >&2
	return 1
}

"$@"
