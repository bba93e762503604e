# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Runs the cases in selftests/slurm/cases/ with the Slurm commands that are on PATH.
#
# A blank line ends a case. Its lines that begin with "$ " are one script. The others are what that
# prints, then "[stderr]" if it wrote there, and "[exit N]" if it failed. A line that begins with
# "slurm: " or "loadshare: " is printed only by that system, and one with "# " is a comment.
#
# The nodes have 4 CPUs and 1000 MiB each. n1 and n2 have the label "fast", n2 has two GPUs and the
# label "gpu", and n3 has the label "big".

: "${scratch:?source script.sh first}"
cases=$(realpath ../../../selftests/slurm/cases)

# The cases use these.

# script LINE...: writes job.sh.
script() {
	printf '%s\n' '#!/bin/sh' "$@" >job.sh
}

submit() {
	id=$(sbatch --parsable "$@")
}

# reach STATE: waits until all of the job $id is in STATE, in the queue and in the accounts.
reach() {
	await prints "$1" job_states
}

job_states() {
	sacct -nPX -j "$id" -o state | cut -d ' ' -f 1 | sort -u
}

# Slurm's accounts can have a job's end before they have its name.
is_over() {
	local accounts

	[[ ! $(squeue -h -j "$id" 2>/dev/null) ]] && accounts=$(sacct -nP -j "$id" -o state,jobname) &&
		[[ $accounts && ! $accounts =~ RUNNING|PENDING|REQUEUED|allocation ]]
}

count_ended() {
	sacct -nPX -j "$id" -o state | grep -cE 'COMPLETED|FAILED'
}

finish() {
	await is_over
}

# batch ARGUMENT...: runs a job, and prints its output.
batch() {
	submit -o out "$@" && finish && cat out
}

# show NAME...: a command that prints these SLURM_ variables.
show() {
	local name

	printf echo
	for name; do
		# shellcheck disable=SC2016
		printf ' %s=${SLURM_%s-unset}' "$name" "$name"
	done
}

# Takes out ids, times, paths, the spaces that pad an id or end a line, and a race of Slurm's.
normalize() {
	sed -E -e '/^slurmstepd.*failed signal.*No such process$/d' -e "s|$PWD|DIR|g; s/\b$(hostname -s)\b/HOST/g" \
		-e 's/[0-9]{4}-[0-9-]{5}T[0-9:]{8}/YYYY-MM-DDTHH:MM:SS/g' \
		-e 's/ +([0-9]{6,})/ \1/g; s/([0-9]{6,}\S*) +/\1 /g; s/[0-9]{6,}/ID/g; s/ +$//; s/^$/[blank]/'
}

run_case() (
	local status=0

	set +eEu +o pipefail
	trap - ERR
	cd "$(mktemp -d -p "$PWD")" || exit
	(eval "$1") </dev/null >"$PWD.output" 2>"$PWD.errors" || status=$?
	normalize <"$PWD.output"
	[[ ! -s $PWD.errors ]] || echo '[stderr]'
	cat "$PWD.errors" >&2
	((status == 0)) || echo "[exit $status]"
	scancel -u "$(id -un)"
	await prints '' squeue -h
	await prints idle sinfo -h -p all -o %t
)

# transcribe FILE: prints FILE with what its cases print here.
transcribe() {
	local line commands=

	while IFS= read -r line; do
		if [[ $line == '$ '* ]]; then
			echo "$line"
			commands+=${line#??}$'\n'
		elif [[ ! $line ]]; then
			run_case "$commands"
			commands=
			echo
		fi
	done < <(cat "$1" && echo)
}

# check_cases SYSTEM NAME
check_cases() {
	sed -E "s/^$1: //; /^(slurm: |loadshare: |# )/d; \$G" "$cases/$2" >expected
	transcribe "$cases/$2" >actual
	diff -U 8 expected actual
}
