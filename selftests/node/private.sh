# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Other users, and agents of a test's own beside the node's.

# as USER COMMAND...: with none of the user's other groups, which a job has to get for itself.
as() {
	setpriv --reuid "$1" --regid 2000 --clear-groups "${@:2}"
}

# start_private_agent USER LINE...: LINEs are its configuration. lsctl talks to it from now on.
start_private_agent() {
	install -d -o "$1" private
	printf '%s\n' "${@:2}" >private/conf
	export LOADSHARE_SOCKET=$PWD/private/socket
	spawn setpriv --reuid "$1" --regid 2000 --clear-groups loadshared --config private/conf
	await test -S "$LOADSHARE_SOCKET"
	await_lsctl as "$1" lsctl get node.name
}
