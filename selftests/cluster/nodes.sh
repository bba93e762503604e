# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The three nodes, as seen from n1.

source ../lib/guest.sh

# lsctl run, from a directory that every node has. A test's own is only on n1.
run() (
	cd / && exec lsctl run "$@"
)

# on NODE COMMAND...
on() {
	run --on "$1" -- "${@:2}"
}

# where POLICY: runs a job, and prints the host name of the node that ran it.
where() {
	run -n --policy "$1" cat /proc/sys/kernel/hostname
}

# shows NODE HEALTH STATE [JOBS]: in "lsctl nodes". Each is a regular expression.
shows() {
	[[ $(lsctl nodes) =~ $'\n'$1\ +$2\ +$3\ +[0-9]+\ +${4:-} ]]
}

all_idle() {
	local idle=$'\n''n[123] +up +underloaded +1 +0 [^'$'\n'']*'

	[[ $(lsctl nodes) =~ ($idle){3} ]]
}

# force_state NODE STATE: forces NODE into STATE, whatever its load, until the test ends.
force_state() {
	local -A thresholds=([overloaded]=0 [underloaded]=1000)

	defer lsctl set --on "$1" load.threshold.runqueue 1
	lsctl set --on "$1" load.threshold.runqueue "${thresholds[$2]}"
	await shows "$1" up "$2"
}

# learned ARRAY POLICY: fills in ARRAY[STATE.NODE.FIELD], for the fields thousandths, rewards and
# penalties. STATE is the first free node, or "any" for a policy with one state.
learned() {
	local -n into=$1
	local state=any table words

	table=$(lsctl automaton --policy "$2")
	echo "$table"
	# shellcheck disable=SC2034 # it is the caller's
	while read -ra words; do
		case ${words[0]:-} in
		When) state=${words[1]} ;;
		NODE) [[ ${words[1]} == PROBABILITY ]] || break ;;
		n[0-9])
			into[$state.${words[0]}.thousandths]=$((10#${words[1]/./}))
			into[$state.${words[0]}.rewards]=${words[2]}
			into[$state.${words[0]}.penalties]=${words[3]}
			;;
		esac
	done <<<"$table"
}
