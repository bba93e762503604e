# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A stream of random bytes from n1 to a job on n2 and back, which runs while a test breaks things.

feed() {
	until [[ -e enough ]]; do
		head -c 100000 /dev/urandom
		sleep 0.02
	done
}

has_passed() {
	(($(stat -c %s returned) > $1))
}

# More than had been fed in so far has to come back.
await_flow() {
	await has_passed "$(stat -c %s sent)"
}

start_stream() {
	touch sent returned
	defer touch "$PWD/enough"
	feed | tee sent | timeout 200 lsctl run --on n2 tee received >returned &
	client=$!
	await_flow
}

expect_whole_stream() {
	touch enough
	wait "$client"
	cmp sent received
	cmp sent returned
}
