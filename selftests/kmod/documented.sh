#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The files in sysfs are exactly those in Documentation/ABI.

# shellcheck source=/dev/null
source ../kselftest/ktap_helpers.sh

abi=../../../Documentation/ABI/testing/sysfs-kernel-loadshare

ktap_print_header
ktap_set_plan 1
insmod "$LOADSHARE_MODULE" || ktap_exit_fail_msg "run this test under tools/vm --bare"
trap 'rmmod loadshare' EXIT

if diff <(sed -n 's/^What:\t*\(.*[^/]\)$/\1/p' "$abi" | sort) \
	<(find /sys/kernel/loadshare -type f | sort); then
	ktap_test_pass "every file is documented"
else
	ktap_test_fail "every file is documented"
fi
ktap_finished
