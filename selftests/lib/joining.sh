# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Sets up the machines of network.sh with init and join, as an administrator does.

: "${nodes:?source cluster.sh first}"
# These nodes listen on the default port.
# shellcheck disable=SC2034
port=7401

# prepare NODE: writes only the settings that let several agents share this machine.
prepare() {
	mkdir -p "$nodes/$1"
	printf '%s\n' '# Mine.' '[node]' "socket = $nodes/$1.sock" "state_dir = $nodes/$1.state" \
		'[jobs]' 'allow_root = yes' 'cgroups = no' '[load]' 'source = proc' 'module = no' \
		>"$nodes/$1/conf"
	ln -s "$nodes/$1/conf" "$nodes/$1.conf"
}

# set_up NODE COMMAND [ARGUMENT]...
set_up() {
	on "$1" lsctl "$2" --config "$nodes/$1/conf" "${@:3}"
}

# prepare_quietly NODE: the same, for a node that counts only its own jobs.
prepare_quietly() {
	prepare "$1"
	printf '%s\n' 'rule = jobs' '[node]' 'calibrate = no' '[jobs]' 'gpus = none' >>"$nodes/$1/conf"
}

# found [OPTION]...: n1 makes a cluster.
found() {
	own_machines 0
	prepare_quietly n1
	set_up n1 init --name n1 "$@" &>/dev/null
	start_agent n1
}

# try_to_join NODE [OPTION]...: with the invitation on stdin.
try_to_join() {
	[[ -e $nodes/$1.conf ]] || prepare_quietly "$1"
	set_up "$1" join --name "$@" 2>/dev/null
	start_agent "$1"
}

# enlist NODE INVITER [OPTION]...: the options are those of invite.
enlist() {
	set_up "$2" invite "${@:3}" 2>/dev/null | try_to_join "$1"
	await lists "$2" "$1:up"
	await lists "$1" "$2:up"
}

# lists NODE NAME:HEALTH
lists() {
	[[ " $(health "$1") " == *" $2 "* ]]
}
