# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests in shell. A program defines functions called test_*, and ends with run_tests. Each runs
# in order, in a subshell under "set -e", in an empty directory of its own. It fails at the first
# command that does, and only then is its output shown.

# shellcheck source=/dev/null
source ../kselftest/ktap_helpers.sh

# How long await waits. It only bounds a failure, so it is generous.
patience_s=60

fail() {
	local frame=0

	echo "$*"
	while caller $((frame++)); do :; done
	exit 1
} >&2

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

# await COMMAND...: until it succeeds.
await() {
	local deadline=$((SECONDS + patience_s))

	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep "${poll_s:-0.02}"
	done
}

# prints EXPECTED COMMAND...: for await.
prints() {
	[[ $("${@:2}") == "$1" ]]
}

# is_gone PID: a zombie counts, since its parent may be slow or may be the test.
is_gone() {
	local stat

	! read -r stat 2>/dev/null <"/proc/$1/stat" || [[ ${stat##*) } == Z* ]]
}

# defer COMMAND...: runs it when this test, or outside one this program, ends. Last in, first out.
defer() {
	deferred=("${*@Q}" "${deferred[@]}")
}

run_deferred() {
	local status=$? command

	set +e
	trap - ERR
	for command in "${deferred[@]}"; do
		(eval "$command") || status=1
	done
	exit "$status"
}

# end_process PID PARENT: if it has ended already, the id may be a stranger's, so PARENT must match.
end_process() {
	local stat

	read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
	read -ra stat <<<"${stat##*) }"
	[[ ${stat[1]} == "$2" ]] || return 0
	kill -KILL "$1" 2>/dev/null
	await is_gone "$1"
}

# spawn COMMAND...: in the background, as $!, until the test ends. It has the default signals.
spawn() {
	env --default-signal "$@" <&0 &
	defer end_process $! "$BASHPID"
}

run_test() (
	deferred=()
	trap run_deferred EXIT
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
deferred=()
trap run_deferred EXIT
trap 'exit 1' INT TERM
scratch=$(mktemp -d)
chmod 755 "$scratch"
defer rm -rf "$scratch"
