#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Jobs are kept from the GPUs of others. The cards are made up: no driver is behind their nodes.
# shellcheck disable=SC2016

source ../lib/guest.sh

# A script that prints the job's variable, and each device that its cgroup lets it open.
probe='line="[$CUDA_VISIBLE_DEVICES]"
for device in /dev/made-up/*; do
	{ true <$device; } 2>/tmp/probe.$$; read -r error </tmp/probe.$$
	case $error in *"not permitted"*) ;; *) line="$line ${device##*/}"; esac
done; echo "$line"'

# add_card BUS MINOR UUID
add_card() {
	mkdir -p "/proc/driver/nvidia/gpus/0000:$1:00.0"
	printf 'Model: \t\t NVIDIA A40\nGPU UUID: \t %s\nDevice Minor: \t %s\n' "$3" "$2" \
		>"/proc/driver/nvidia/gpus/0000:$1:00.0/information"
	mknod -m 666 "/dev/made-up/nvidia$2" c 195 "$2"
}

# restart_with NVIDIA-SMI LINE...: the first is the text of that program.
restart_with() {
	printf '#!/bin/sh\n%s\n' "$1" >"${scratch:?}/nvidia-smi"
	chmod 755 "$scratch" "$scratch/nvidia-smi"
	printf '%s\n' "$(</etc/loadshare/loadshare.conf)" '[node]' 'cpus = 8' 'calibrate = no' \
		'[jobs]' 'confine_gpus = yes' "${@:2}" >"$scratch/conf"
	PATH=$scratch:$PATH restart_agent --config "$scratch/conf"
}

gpus_finding() {
	local report

	report=$(lsctl doctor --json) || (($? == 1))
	jq -r '.[] | select(.check == "gpus") | "\(.status): \(.text)"' <<<"$report"
}

test_a_job_opens_only_its_own_card_even_after_a_restart() {
	local holder id

	restart_with '[ "$(id -u)" != 0 ] && printf "00000000:%s:00.0, 46068, x\n" 0A 3B'
	expect_match '^ok: 2 for jobs \(NVIDIA A40\); a job can open only' "$(gpus_finding)"
	spawn lsctl run -n --gpus 1 --require 'gpu_memory > 40000 && gpu_model == "NVIDIA A40"' \
		sh -c "$probe; exec sleep infinity" >first
	holder=$!
	await has_lines first 1
	expect_equal '[GPU-aa] block nvidia1 nvidiactl' "$(<first)"
	id=$(lsctl jobs --json | jq -r '.[] | select(.command | contains("infinity")) | .id')
	expect_equal "$(<first)" "$(lsctl exec -n "$id" sh -c "$probe")"
	expect_match ":$id\\.[0-9]+$" "$(lsctl exec -n "$id" cat /proc/self/cgroup)"
	expect_equal '[] block nvidiactl' "$(CUDA_VISIBLE_DEVICES=0 lsctl run -n sh -c "$probe")"
	expect_equal $'[] block nvidiactl\n[] block nvidiactl' \
		"$(lsctl gang run --ranks 2 --on n1 sh -c "$probe")"

	# The cards have other names now, and nvidia-smi hangs.
	restart_with 'exec sleep infinity' 'gpus = 0 1'
	expect_match '^problem: .*did not answer in time' "$(gpus_finding)"
	expect_equal '[0] block nvidia0 nvidiactl' "$(lsctl run -n --gpus 1 sh -c "$probe")"
	expect_exit 1 '^$' pgrep -fx 'sleep infinity' -u "$(ps -o uid:1= "$(</run/loadshare/agent.pid)")"
	kill "$holder"
	expect_status 143 "$holder"
}

test_doctor_says_when_jobs_cannot_be_confined() {
	restart_with true 'gpus = GPU-aa MIG-1'
	expect_match "^problem: it is not known which card 'MIG-1' is" "$(gpus_finding)"
	expect_equal '[GPU-aa] block nvidia0 nvidia1 nvidiactl' "$(lsctl run -n --gpus 1 sh -c "$probe")"
}

defer restart_agent
mount -t tmpfs none /proc/driver
defer umount /proc/driver
mkdir /dev/made-up
defer rm -r /dev/made-up
add_card 0a 1 GPU-aa
add_card 3b 0 GPU-bb
mknod -m 666 /dev/made-up/nvidiactl c 195 255
mknod -m 666 /dev/made-up/block b 195 0
run_tests
