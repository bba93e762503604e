# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For every test of this collection. $RELEASE is the commit to test against, by default the latest.

project=$(realpath ../../..)
RELEASE=${RELEASE:-$("$project/tools/release" --list | tail -n 1)}

# A job that two releases disagree about may wait for ever. That fails one test, and not the program.
lsctl() {
	timeout --foreground --verbose "${await_timeout_s:?}" lsctl "$@"
}

# with_new_defaults FILE: a release's settings, with the one default that has changed since.
with_new_defaults() {
	sed 's/^load.rule = runqueue$/load.rule = auto/' "$1"
}

# expect_subset OLD NEW: the file OLD has lines, and the file NEW has every one of them.
expect_subset() {
	local missing

	[[ -s $1 ]] || fail "$1 is empty"
	missing=$(comm -23 <(sort -u "$1") <(sort -u "$2"))
	[[ ! $missing ]] || fail "$2 lacks these lines of $1:"$'\n'"$missing"
}
