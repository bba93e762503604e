# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests in shell. A program defines functions called test_*, and ends with run_tests. Each runs
# in order, in a subshell under "set -e", in an empty directory of its own. It fails at the first
# command that does, and only then is its output shown.

# shellcheck source=/dev/null
source ../kselftest/ktap_helpers.sh
# shellcheck source=script.sh
source ../lib/script.sh

# expect_equal EXPECTED ACTUAL
expect_equal() {
	[[ $1 == "$2" ]] || fail "expected ${1@Q}, got ${2@Q}"
}

# expect_match REGEX ACTUAL
expect_match() {
	[[ $2 =~ $1 ]] || fail "expected a match of ${1@Q}, got ${2@Q}"
}

# expect_between LEAST MOST ACTUAL: of whole numbers.
expect_between() {
	if ! [[ $3 =~ ^[0-9]+$ ]] || (($3 < $1 || $3 > $2)); then
		fail "expected $1 to $2, got ${3@Q}"
	fi
}

# expect_exit STATUS REGEX COMMAND...: REGEX is for its stderr.
expect_exit() {
	local status=0 errors

	{ errors=$("${@:3}" 2>&1 >&3 3>&-) || status=$?; } 3>&1
	[[ $status == "$1" && $errors =~ $2 ]] ||
		fail "${*:3}: expected $1 and ${2@Q}, got $status and ${errors@Q}"
}

# expect_status STATUS PID: of a child.
expect_status() {
	local status=0

	wait "$2" || status=$?
	expect_equal "$1" $status
}

run_test() (
	defer_afresh
	trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
	set -Eeuo pipefail
	mkdir "$scratch/$1"
	cd "$scratch/$1"
	"$1"
)

run_tests() {
	local tests name status

	mapfile -t tests < <(grep -oP '^test_\w+(?=\(\))' "$0")
	ktap_print_header
	ktap_set_plan ${#tests[@]}
	for name in "${tests[@]}"; do
		# Not as a condition, which would switch "set -e" off inside.
		run_test "$name" </dev/null &>"$scratch/$name.output"
		status=$?
		if ((status)); then
			sed 's/^/# /' "$scratch/$name.output"
			ktap_test_fail "${name#test_}"
		else
			ktap_test_pass "${name#test_}"
		fi
	done
	ktap_finished
}

# The runner's, which would follow a command into every job.
unset LD_PRELOAD _STDBUF_O
for fd in "/proc/$$/fd/"*; do
	fd=${fd##*/}
	# 255 is the script.
	((fd < 3 || fd == 255)) || exec {fd}>&-
done
