# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Boots what mkimage has put in the current directory, and runs commands there. They go through ssh,
# so each user gets a logind session. The ssh port is in a network namespace of our own.

machine=$PWD
# shellcheck disable=SC2034 # for await
poll_s=0.5 await_timeout_s=120
ssh_options=(-F /dev/null -p 2222 -i "$machine/key" -o BatchMode=yes -o LogLevel=error
	-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ConnectTimeout=30
	-o ControlMaster=auto -o ControlPersist=yes -o "ControlPath=${scratch:?}/%r.ssh"
	-o ServerAliveInterval=60)

# as USER COMMAND: runs one line of shell in the guest.
as() {
	# shellcheck disable=SC2029
	ssh "${ssh_options[@]}" "$1@127.0.0.1" "$2"
}

root() {
	as root "$1"
}

owner() {
	as owner "$1"
}

boot_id() {
	root 'cat /proc/sys/kernel/random/boot_id' 2>/dev/null
}

# has_booted_since BOOT-ID
has_booted_since() {
	local id

	! is_gone "$qemu" || fail "QEMU has ended"
	id=$(boot_id) && [[ $id != "$1" ]]
}

# await_boot [EARLIER-BOOT-ID]: waits until booting has finished, and fails if any unit failed.
await_boot() {
	await_timeout_s=600 poll_s=1 await has_booted_since "${1:-}"
	root 'systemctl is-system-running --wait --quiet || { systemctl --failed; false; }' ||
		fail "the guest did not boot cleanly"
}

# The machine has one CPU, so an owner's process and a guest-class job must compete for it.
boot() {
	local accel=(-accel tcg -cpu "qemu64,+rdrand")

	[[ ${LOADSHARE_ACCEL:-} != kvm ]] || accel=(-accel kvm -cpu host)
	ip link set lo up
	spawn qemu-system-x86_64 -nodefaults -no-user-config -display none -m 1536 "${accel[@]}" \
		-kernel vmlinuz -initrd initrd.img -serial file:console \
		-append 'root=/dev/vda rw console=ttyS0 loglevel=5 no_timer_check cryptomgr.notests' \
		-drive file=disk,format=raw,if=virtio,cache=unsafe \
		-netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:2222-:22 \
		-device virtio-net-pci,netdev=net,romfile= </dev/null
	qemu=$!
	await_boot
}

reboot_guest() {
	local id

	id=$(boot_id)
	# The connection may end before the command does.
	root 'systemctl reboot' || true
	await_boot "$id"
}

# figure TEXT...: prints a measurement, which would otherwise be hidden when the test passes.
figure() {
	echo "# $*" >&"$report"
}

# property NAME [UNIT]
property() {
	root "systemctl show --value --property $1 ${2:-loadshare}"
}

upgrade_packages() {
	local started=$SECONDS version

	version=$(dpkg-deb --field "$machine"/packages/new/loadshare_*.deb Version)
	root 'apt-get -qy install ./packages/new/*.deb'
	figure "installing $version took $((SECONDS - started)) s"
	expect_equal "loadshare/$version, $(root 'uname -r'), x86_64: installed" "$(root 'dkms status')"
	expect_equal "loadshared $version" "$(root "/proc/$(property MainPID)/exe --version")"
}

# hold NAME [OPTION]...: an attached job as $client, which says "released" and exits with 7 after
# "release NAME". Sets $cgroup.
hold() {
	owner "mkfifo $1"
	# "|| exit" keeps the expected status from counting as a failure.
	owner "lsctl run -n ${*:2} sh -c 'cut -c 4- /proc/self/cgroup; cat $1; exit 7'" >"$1" || exit &
	client=$!
	await test -s "$1"
	# shellcheck disable=SC2034 # for the caller
	cgroup=$(<"$1")
}

release() {
	owner "timeout 60 sh -c 'echo released >$1'"
	expect_status 7 "$client"
	expect_equal released "$(tail -n 1 "$1")"
}

# owners_share CLASS: the owner's percentage of the CPU time that the owner's spinner and another
# user's job of CLASS get together.
owners_share() {
	local id

	id=$(root "cd /tmp && runuser -u visitor -- lsctl submit --class $1 \
		sh -c 'echo \$\$ >$1.pid; while :; do :; done'")
	await root "test -s /tmp/$1.pid"
	owner "bash -s \$(cat /tmp/$1.pid)" <<-'END'
		read -r theirs _ </proc/$1/schedstat
		read -r ours _ </proc/$$/schedstat
		for ((end = SECONDS + 6; SECONDS < end; )); do :; done
		read -r theirs_now _ </proc/$1/schedstat
		read -r ours_now _ </proc/$$/schedstat
		echo $((100 * (ours_now - ours) / (ours_now - ours + theirs_now - theirs)))
	END
	root "lsctl kill $id" >&2
	await root "test ! -e /proc/\$(cat /tmp/$1.pid)"
}

# The guest does not panic on a warning, so this reads its log too.
expect_health() {
	expect_match $'\nsource +bpf\nmodule +yes\n(.*\n)?cgroups +yes' "$(owner 'lsctl status')"
	expect_equal running "$(root 'systemctl is-system-running')"
	expect_no_match 'cut here|BUG[: ]|Oops' "$(root dmesg)"
}

# doctor_says CHECK: the status and text of that finding.
doctor_says() {
	owner 'lsctl doctor || true' | grep -E "^\w+ +$1 "
}

exec {report}>&1
