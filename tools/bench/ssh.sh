# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# An ssh server to compare with, at its fastest: multiplexed, with no PAM and no start-up files. It
# is unpacked rather than installed, which would start one. It needs namespaces of the caller's own.

: "${scratch:?source common.sh first}"

# start_ssh: afterwards "${ssh[@]}" peer COMMAND runs there. $ssh_host and $ssh_network may name
# its address and its network namespace.
start_ssh() {
	local unpacked=$PWD/build/bench/openssh host=${ssh_host:-127.0.0.1}
	local enter=(nsenter --net="${ssh_network:-/proc/self/ns/net}")

	if [[ ! -e $unpacked/usr/sbin/sshd ]]; then
		echo "openssh-server has not been fetched; run 'make benchmarks'" >&2
		exit 1
	fi
	mount -t tmpfs run /run
	mkdir /run/sshd "$scratch/ssh"
	printf '%s\n' "root:x:0:0::$scratch/ssh:/bin/sh" sshd:x:65533:65533::/:/bin/false \
		"$(grep -Ev '^(root|sshd):' /etc/passwd)" >/run/passwd
	echo 'root:*:::::::' >/run/shadow
	mount --bind /run/passwd /etc/passwd
	mount --bind /run/shadow /etc/shadow
	ssh-keygen -q -t ed25519 -N '' -f "$scratch/ssh/key"

	spawn "${enter[@]}" "$unpacked/usr/sbin/sshd" -D -f /dev/null -h "$scratch/ssh/key" \
		-o "ListenAddress=$host" -o 'Subsystem=sftp /usr/lib/openssh/sftp-server' \
		-o PidFile=none -o StrictModes=no -o "AuthorizedKeysFile=$scratch/ssh/key.pub"
	disown
	printf '%s\n' "HostName $host" "IdentityFile $scratch/ssh/key" 'StrictHostKeyChecking no' \
		'UserKnownHostsFile /dev/null' 'LogLevel QUIET' "ControlPath $scratch/ssh/master" \
		>"$scratch/ssh/config"
	ssh=(ssh -F "$scratch/ssh/config")
	await "${enter[@]}" "${ssh[@]}" -n peer true
	spawn "${enter[@]}" "${ssh[@]}" -MN peer
	disown
	await test -S "$scratch/ssh/master"
}
