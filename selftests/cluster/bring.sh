#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# --bring between real machines, with cgroups and NFS. faults/bring.sh has the details.
# shellcheck disable=SC2016,SC2154

source ./nodes.sh

sed 's|^shared_dirs = .*|shared_dirs =|' /etc/loadshare/loadshare.conf >"$scratch/conf"
defer await_lsctl all_idle
defer restart_agent
restart_agent --config "$scratch/conf"
await_lsctl all_idle

test_a_user_and_root_bring_a_directory() {
	local user

	chown tester .
	for user in tester root; do
		echo "$user" >given
		as $user lsctl run -n --bring --on n2 sh -c 'echo "$(cat given) $(hostname)" >"$0"' $user
		expect_equal "$user n2" "$(<$user)"
	done
}

test_a_node_that_has_the_directory_from_nfs_mounts_only_the_rest() {
	chown tester .
	as tester mkdir /mnt/nfs/bring
	echo local >file
	expect_equal 'nfs fuseblk local' "$(as tester lsctl run -n --on n2 --chdir /mnt/nfs/bring --bring-dir "$PWD" \
		sh -c 'stat -f -c %T . "$0"; cat "$0/file"' "$PWD" | xargs)"
}

run_tests
