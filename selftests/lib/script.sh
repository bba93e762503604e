# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests and benchmarks in shell: waiting, failing, and leaving nothing behind. $scratch is a
# directory that lasts as long as the script.

# How long await waits. It only bounds a failure, so it is generous.
patience_s=${PATIENCE_S:-60}

fail() {
	local frame=0

	echo "$*"
	while caller $((frame++)); do :; done
	exit 1
} >&2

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

# From here on, what is deferred runs when this shell or subshell ends.
defer_afresh() {
	deferred=()
	trap run_deferred EXIT
}

# end_process PID PARENT: if it has ended already, the id may be a stranger's, so PARENT must match.
end_process() {
	local stat

	read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
	read -ra stat <<<"${stat##*) }"
	[[ ${stat[1]} == "$2" ]] || return 0
	disown "$1" 2>/dev/null
	kill -KILL "$1" 2>/dev/null
	await is_gone "$1"
}

# spawn COMMAND...: in the background, as $!, until the test ends. It has the default signals.
spawn() {
	env --default-signal "$@" <&0 &
	defer end_process $! "$BASHPID"
}

defer_afresh
trap 'exit 1' INT TERM
scratch=$(mktemp -d)
chmod 755 "$scratch"
defer rm -rf "$scratch"
