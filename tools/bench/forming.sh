# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Starts many agents together, and measures their traffic.

: "${nodes:?source common.sh first}"
seconds=10

all_know_all() {
	awk -v count="$1" '$3 == "is" && $4 == "up" { up[FILENAME, $2] = 1 }
		$3 == "is" && $4 == "down" { up[FILENAME, $2] = 0 }
		END { for (pair in up) sum += up[pair]; exit sum != count * (count - 1) }' "$nodes"/*.log
}

loopback_bytes() {
	awk '$1 == "lo:" { print $2 }' /proc/net/dev
}

# traffic COUNT: bytes a second for each node, once the first choice of neighbours has lapsed.
traffic() {
	local before

	sleep $seconds
	before=$(loopback_bytes)
	sleep $seconds
	calculate "($(loopback_bytes) - $before) / $1 / $seconds"
}

# form COUNT [CONFIGURE]: starts them all at once, and sets $formed_s.
form() {
	local start_us i

	for ((i = 1; i <= $1; i++)); do
		"${2:-configure}" n$i
		: >"$nodes/n$i.log"
	done
	start_us=${EPOCHREALTIME/./}
	for ((i = 1; i <= $1; i++)); do
		loadshared --config "$nodes/n$i.conf" &>"$nodes/n$i.log" &
		echo $! >"$nodes/n$i.pid"
		disown
	done
	poll_s=0.2 await all_know_all "$1"
	# shellcheck disable=SC2034
	formed_s=$(calculate "(${EPOCHREALTIME/./} - $start_us) / 1e6")
}
