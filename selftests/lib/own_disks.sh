# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Makes the machines of network.sh count as different ones, and gives each but n1 an empty /home and
# /srv of its own. The script's own are n1's. The user is ada, whose home is on n1 only.

: "${scratch:?source script.sh first}" "${nodes:?source cluster.sh first}"

# give_own_disks: once for the whole script. Without root, the script's own user stands in for ada.
give_own_disks() {
	local node

	# The source tree may be about to be hidden, or be closed to ada.
	install -D -t "$scratch/bin" "$(command -v lsctl)" "$(command -v loadshared)"
	PATH=$scratch/bin:$PATH
	mount -t tmpfs -o mode=755 n1 /home
	mount -t tmpfs -o mode=755 n1 /srv
	for node in n2 n3 n4; do
		mkdir -p "$scratch/$node.disk"/{home,srv}
		printf '%036d\n' "${node#n}" >"$scratch/$node.boot_id"
	done
	as_ada=(env HOME=/home/ada)
	mkdir /home/ada
	((EUID == 0)) || return 0
	mkdir "$scratch/system"
	mount -t tmpfs -o mode=755 n1 "$scratch/system"
	# With the mode that udev gives it.
	mknod -m 666 "$scratch/system/fuse" c 10 229
	printf '%s\n' 'ada:*:2000:2000::/home/ada:/bin/sh' "$(grep -Ev '^ada:|:2000:' /etc/passwd)" \
		>"$scratch/system/passwd"
	mount --bind "$scratch/system/fuse" /dev/fuse
	mount --bind "$scratch/system/passwd" /etc/passwd
	umount "$scratch/system"
	as_ada=(setpriv --reuid=2000 --regid=2000 --clear-groups "${as_ada[@]}")
	chown 2000:2000 /home/ada
}

ada() {
	"${as_ada[@]}" "$@"
}

# enter_as_ada DIRECTORY: makes it on n1, until the test ends.
enter_as_ada() {
	mkdir -p "$1"
	chown --reference=/home/ada "$1"
	defer rm -rf "$1"
	cd "$1" || return
}

# The node that $beside_n1 names is on n1's machine.
exec_on() {
	local disk=$scratch/$1.disk

	[[ $1 != n1 && $1 != "${beside_n1:-}" ]] || exec nsenter --net="$scratch/$1.net" "${@:2}"
	# shellcheck disable=SC2016
	exec nsenter --net="$scratch/$1.net" unshare --mount sh -c '
		mount --bind "$0/home" /home && mount --bind "$0/srv" /srv &&
		mount --bind "${0%.disk}.boot_id" /proc/sys/kernel/random/boot_id && exec "$@"' \
		"$disk" "${@:2}"
}

# helpers_on NODE: the names of its processes that serve or mount files, or are tunnels.
helpers_on() {
	local pid

	for pid in $(processes_on "$1"); do
		grep -sxE 'ls-files|ls-tunnel|sshfs|sftp-server' "/proc/$pid/comm" || true
	done
}
