#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The packages, installed over a release's while its jobs run. Each test builds on the one before.
# shellcheck disable=SC2016 # for the guest's shell
# shellcheck source-path=SCRIPTDIR/../../../selftests/lib

source ../lib/isolate.sh
source ../lib/harness.sh
# shellcheck source=./guest.sh
source "$(dirname "$0")/guest.sh"

test_the_release_makes_a_cluster() {
	tar -C "$machine" -c packages | root 'tar -x'
	root 'apt-get -qy install ./packages/old/*.deb'
	root 'lsctl init --role server && lsctl set --save placement.hold_ms 1234'
	await root 'lsctl status | grep -E "^module +yes"'
	expect_health
	owner 'lsctl submit echo earlier >ended && lsctl wait $(cat ended)'
}

test_the_upgrade_keeps_its_jobs_history_settings_and_key() {
	local client key

	key=$(root 'md5sum /etc/loadshare/cluster.key')
	hold attached --class guest
	owner 'mkfifo detached && lsctl submit --cpus 1 sh -c "touch started; cat detached" >running'
	await owner 'test -e started'
	owner 'lsctl submit --cpus 1 sh -c "echo once >>runs" >queued'
	upgrade_packages
	owner 'test ! -e runs'
	release attached
	owner 'timeout 60 sh -c "echo survived >detached" && timeout 120 lsctl wait $(cat running queued)'
	expect_equal $'earlier\nsurvived\nonce' \
		"$(owner 'lsctl logs $(cat ended) && lsctl logs $(cat running) && cat runs')"
	expect_equal 1234 "$(root 'lsctl get placement.hold_ms')"
	expect_equal "$key" "$(root 'md5sum /etc/loadshare/cluster.key')"
	# With the release's module, which stays loaded.
	expect_equal owner "$(owner 'lsctl run -n id -un')"
	expect_health
}

test_the_cluster_moves_to_node_keys_under_a_job() {
	local client

	hold rekeyed
	root 'lsctl rekey --node-keys'
	release rekeyed
	root 'test -s /etc/loadshare/cluster.key.roster && lsctl invite --user owner --once'
}

test_a_reboot_loads_the_new_module() {
	local old

	old=$(root 'md5sum /sys/module/loadshare/notes/.note.gnu.build-id')
	reboot_guest
	expect_health
	expect_no_match "$old" "$(root 'md5sum /sys/module/loadshare/notes/.note.gnu.build-id')"
	expect_equal earlier "$(owner 'lsctl logs $(cat ended)')"
	expect_equal owner "$(owner 'lsctl run -n id -un')"
}

boot
run_tests
