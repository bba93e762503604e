#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The packages' life cycle on one machine, from install to purge. Each test builds on the one before.
# shellcheck disable=SC2016 # for the guest's shell
# shellcheck source-path=SCRIPTDIR/../../../selftests/lib

source ../lib/isolate.sh
source ../lib/harness.sh
# shellcheck source=./guest.sh
source "$(dirname "$0")/guest.sh"

project=$(realpath ../../..)
header='/usr/src/linux-headers-*-common/include/net/genetlink.h'
jobs=/loadshare_jobs.slice/loadshare-cgroup@jobs.service
guests=/loadshare_guests.slice/loadshare-cgroup@guests.service

test_install_starts_a_cluster_of_one_even_if_the_module_cannot_build() {
	local kernel

	kernel=$(root 'uname -r')
	tar -C "$machine" -c packages | root 'tar -x'
	root "sed -i.good '1i #error this interface has changed' $header"
	expect_match "does not build for Linux $kernel" \
		"$(root 'apt-get -qy install ./packages/old/*.deb linux-headers-amd64')"
	expect_no_output root 'dpkg --audit'
	expect_equal guest "$(owner 'lsctl run -n sh -c "echo \$LOADSHARE_NODE"')"
	expect_match "^problem .* does not build on Linux $kernel; the agent works without it" \
		"$(doctor_says module)"
	owner "grep 'this interface has changed' /var/lib/loadshare-dkms/$kernel.log"
	expect_no_output root 'ls -A /etc/loadshare'
	# What the installation of such a kernel runs.
	expect_exit 0 'does not build' root \
		"run-parts --exit-on-error --regex 'dkms|loadshare' --arg $kernel /etc/kernel/postinst.d"
}

test_new_headers_build_the_module_and_the_package_loads_it() {
	root "header=\$(echo $header) && mv \$header.good \$header"
	root 'run-parts --exit-on-error --arg $(uname -r) /etc/kernel/header_postinst.d'
	expect_no_output root 'ls -A /var/lib/loadshare-dkms'
	expect_match 'not loaded' "$(doctor_says module)"
	expect_no_match 'does not build' "$(root 'dpkg-reconfigure loadshare-dkms 2>&1')"
	await root 'lsctl status | grep -E "^module +yes"'
	expect_health
}

# Returns when logind has done all that it does after the owner's last session.
log_out() {
	ssh "${ssh_options[@]}" -O exit owner@127.0.0.1
	await root 'test ! -e /run/systemd/users/1000'
}

# Before the reboot, so with the logind that ran when the package was installed.
test_job_keeps_its_shared_memory_when_its_user_logs_out() {
	local id setting=/etc/systemd/logind.conf.d/60-site.conf
	local count='{ ipcs | grep "^0x.* owner "; find /dev/shm -user owner; } | wc -l'

	id=$(owner "mkfifo sharing && lsctl submit sh -c \
		'ipcmk -M 4096 -S 1 -Q && touch /dev/shm/job && cat sharing'")
	await prints 4 root "$count"
	log_out
	expect_equal 4 "$(root "$count")"
	owner "timeout 60 sh -c 'echo >sharing' && lsctl wait $id"

	# The manual's way back to logind's default, under which they are lost.
	root "printf '[Login]\nRemoveIPC=yes\n' | install -D -m 644 /dev/stdin $setting"
	root 'systemctl kill --signal=HUP systemd-logind'
	log_out
	expect_equal 0 "$(root "$count")"
	root "rm $setting"
}

# run_as UID: a job that prints its user's name, from a client that has made no lookup itself.
run_as() {
	root "cd /tmp && perl -MPOSIX -e 'setgid 100; setuid $1; exec @ARGV' lsctl run -n id -un"
}

test_sssd_decides_whose_jobs_run() {
	root 'cat >/var/lib/extrausers/passwd' <<-'END'
		member:x:3001:1000::/:/bin/sh
		barred:x:3002:1000::/:/bin/sh
		patient:x:3003:1000::/:/bin/sh
	END
	root 'install -m 600 /dev/stdin /etc/sssd/sssd.conf' <<-'END'
		[sssd]
		services = nss, pam
		domains = lab
		[domain/lab]
		id_provider = proxy
		proxy_lib_name = extrausers
		auth_provider = none
		access_provider = simple
		simple_deny_users = barred
	END
	root 'touch /var/lib/extrausers/group && systemctl start sssd'
	expect_equal member "$(run_as 3001)"
	expect_exit 125 'PAM refuses the account barred' run_as 3002
}

# In one shell, since sshd starts no other while it cannot ask SSSD for a user's groups.
test_stopped_sssd_holds_up_only_the_request_that_needs_it() {
	local agent

	agent=$(property MainPID)
	defer root 'systemctl stop sssd'
	root 'bash -e' >output <<-'END'
		cd /tmp
		lsctl status >/dev/null
		responder=$(pgrep --exact sssd_nss)
		trap 'kill -CONT $responder' EXIT
		kill -STOP $responder
		perl -MPOSIX -e 'setgid 100; setuid 3003; exec @ARGV' lsctl run -n id -un &
		while age=$(ps -o etimes= $!) && ((age < 10)); do sleep 0.5; done
		timeout 60 lsctl get node.name
		kill -CONT $responder
		trap - EXIT
		wait $!
	END
	expect_equal $'guest\npatient' "$(<output)"
	expect_equal "$agent" "$(property MainPID)"
}

test_pam_refuses_an_expired_account() {
	root 'useradd --uid 2001 --expiredate 2020-01-01 lapsed'
	expect_exit 125 'PAM refuses the account lapsed there: Your account has expired' run_as 2001
}

test_reboot_brings_back_the_module_the_cluster_saved_settings_and_a_job_with_retries() {
	local id

	root 'lsctl init --role server'
	root 'lsctl set --save placement.hold_ms 1234'
	id=$(owner "lsctl submit --retries 1 sh -c 'test -e tried || { touch tried; sleep 600; false; }'")
	await owner 'test -e tried'
	reboot_guest
	expect_health
	owner "timeout 120 lsctl wait $id"
	expect_equal 1234 "$(root 'lsctl get placement.hold_ms')"
	expect_equal 0.0.0.0:7401 "$(root 'lsctl get cluster.listen')"
	expect_equal owner "$(owner 'lsctl run -n id -un')"
}

test_agent_is_its_own_user_in_a_sandbox() {
	local agent score

	agent=$(property MainPID)
	expect_equal loadshare "$(root "ps -o user:20= $agent")"
	expect_between 1 999 "$(root 'id -u loadshare')"
	expect_match $'\nCapEff:\t0+801000\n.*\nNoNewPrivs:\t1\nSeccomp:\t2\n' \
		"$(root "cat /proc/$agent/status")"
	expect_exit 1 'Read-only' root "nsenter --mount --target $agent touch /usr/mark"
	expect_no_output root "ls -A /proc/$agent/root/home"
	expect_equal 'root 600' "$(root 'stat -c "%U %a" /run/loadshare/launcher.sock')"
	expect_no_output root 'systemd-analyze verify loadshare.service loadshare-launcher@0.service 2>&1'
	score=$(root 'systemd-analyze security --threshold 30 loadshare.service' | tail -n 1)
	figure "$(grep -oE 'Overall exposure.* [A-Z]+' <<<"$score")"
}

test_job_sees_no_sandbox() {
	owner 'cat >look' <<-'END'
		readlink /proc/self/ns/*
		grep -E '^(Umask|Groups|Cap|NoNewPrivs|Seccomp|SigIgn)' /proc/self/status
		grep -v 'locked memory' /proc/self/limits
		cat /proc/self/oom_score_adj /mnt/late /proc/1/comm
		nice
		env | grep -E 'NOTIFY|WATCHDOG|LISTEN_|INVOCATION'
		/mnt/id -u
		unshare --user --map-root-user id -u
		touch ~/"$1" /tmp/"$1"
	END
	root 'mount -t tmpfs late /mnt && echo mounted >/mnt/late && install -m 4755 /bin/id /mnt'
	owner 'sh look here' >here
	owner 'lsctl run -n sh look there' >there
	diff here there
	expect_match $'\nNoNewPrivs:\t0\nSeccomp:\t0\n.*\nmounted\nsystemd\n0\n0\n0$' "$(<there)"
	owner 'rm there /tmp/there'
	expect_match '^[0-9]+$' "$(property LimitMEMLOCK loadshare-launcher@0)"
}

test_restart_returns_when_the_agent_is_ready() {
	root 'systemctl restart loadshare && journalctl --sync && journalctl --output cat \
		_SYSTEMD_INVOCATION_ID=$(systemctl show --value --property InvocationID loadshare)' >log
	grep 'is ready on' log
	root 'cp /etc/loadshare/loadshare.conf good && echo nonsense >>/etc/loadshare/loadshare.conf'
	expect_exit 1 'loadshare.service failed' root 'systemctl restart loadshare'
	root 'cp good /etc/loadshare/loadshare.conf && systemctl restart loadshare'
}

test_reload_takes_a_good_file_and_refuses_a_bad_one() {
	local agent file=/etc/loadshare/loadshare.conf

	agent=$(property MainPID)
	root "printf '[placement]\nprobe_limit = 5\n' >>$file && systemctl reload loadshare"
	await prints 5 root 'lsctl get placement.probe_limit'
	root "cp $file good && echo nonsense >>$file"
	expect_exit 1 'loadshare.service' root 'systemctl reload loadshare'
	root "cp good $file"
	expect_equal "$agent" "$(property MainPID)"
}

test_sandbox_allows_rekeying_and_gangs() {
	local key id

	key=$(root 'md5sum /etc/loadshare/cluster.key.roster')
	root 'lsctl rekey'
	expect_no_match "$key" "$(root 'md5sum /etc/loadshare/cluster.key.roster')"

	root 'lsctl set gang.allow_groups owner'
	id=$(owner 'timeout 60 lsctl gang run --json --ranks 1 sh -c \
		"until chrt -p \$\$ | grep -q SCHED_FIFO; do :; done" 2>&1' | jq -r .id)
	owner "lsctl gang paging --json $id" | expect_json '.ranks[0].minor > 0'
}

has_another_agent_than() {
	local state

	state=$(property MainPID,SubState)
	[[ $state == *running && $state != "$1"$'\n'* ]]
}

test_watchdog_replaces_a_hung_agent() {
	local agent

	# A healthy agent outlives the watchdog's 15 s timeout.
	agent=$(property MainPID)
	await root "test \$(ps -o etimes= $agent) -gt 20"
	expect_equal "$agent" "$(property MainPID)"

	owner 'mkfifo hung && lsctl submit cat hung' >id
	root "kill -STOP $agent"
	await has_another_agent_than "$agent"
	root 'journalctl --unit loadshare' | grep 'Watchdog timeout'
	owner "timeout 60 sh -c 'echo >hung' && lsctl wait $(<id)"
}

test_cgroups_are_delegated_and_outlast_reloads_and_restarts() {
	local cgroup client limits before

	hold limited --class guest --cpus 1 --mem 64M
	expect_match "^$guests/jobs/[^/]+$" "$cgroup"
	limits="cd /sys/fs/cgroup && cat loadshare_guests.slice/cpu.idle .$cgroup/{cpu,memory,../memory}.max"
	before=$(root "$limits")
	expect_match $'^1\n100000 100000\n67108864\n[0-9]+$' "$before"
	root 'systemctl daemon-reload && systemctl daemon-reexec'
	expect_equal "$before" "$(root "$limits")"
	root 'systemctl restart loadshare'
	expect_exit 4 'refused' root 'systemctl restart loadshare-cgroup@guests'
	expect_equal "$before" "$(root "$limits")"
	release limited
	await root "test ! -e /sys/fs/cgroup$cgroup"
	expect_equal 'loadshare_guests.slice loadshare_jobs.slice' "$(root 'cd /sys/fs/cgroup; echo load*')"
}

test_jobs_outlive_the_process_that_holds_their_cgroup() {
	local cgroup client agent

	hold kept
	expect_match "^$jobs/jobs/[^/]+$" "$cgroup"
	agent=$(property MainPID)
	root "kill $(property MainPID loadshare-cgroup@jobs)"
	await prints 0 property MainPID loadshare-cgroup@jobs
	release kept
	# Once the cgroup is empty, systemd creates it again.
	await has_another_agent_than "$agent"
	expect_match "^0::$jobs/jobs/" "$(owner 'lsctl run -n cat /proc/self/cgroup')"
}

test_logged_in_owner_outranks_guests() {
	local beside_guest beside_job

	expect_match '^0::/user.slice/user-1000.slice/session-[0-9]+.scope$' "$(owner 'cat /proc/self/cgroup')"
	expect_equal active "$(owner 'loginctl show-session --value --property State $XDG_SESSION_ID')"
	beside_guest=$(owners_share guest)
	beside_job=$(owners_share normal)
	figure "the owner had $beside_guest% of a CPU beside a guest, and $beside_job% beside a normal job"
	expect_between 95 100 "$beside_guest"
	expect_between 35 65 "$beside_job"
}

test_manual_completion_and_library_are_found() {
	expect_match 'lsctl gang run .*--ranks' "$(owner 'man lsctl gang-run')"
	expect_match 'node.role' "$(owner 'man 5 loadshare.conf')"
	expect_equal guest "$(owner 'source /usr/share/bash-completion/bash_completion
		__load_completion lsctl; COMP_WORDS=(lsctl run --on gu) COMP_CWORD=3
		_loadshare lsctl; echo "${COMPREPLY[@]}"')"
	owner '$(echo /usr/bin/gcc-[0-9][0-9]) -x c - -o user -lloadshare && ./user' <<-'END' | expect_json '.name == "guest"'
		#include <loadshare.h>
		#include <stdio.h>

		int main(void)
		{
			char *json;

			return loadshare_status(loadshare_new(NULL), &json) || puts(json) < 0;
		}
	END
}

test_upgrade_keeps_jobs_running() {
	local cgroup client

	owner 'mkfifo detached && lsctl submit cat detached' >id
	hold attached --class guest
	upgrade_packages
	release attached
	owner "timeout 60 sh -c 'echo survived >detached' && lsctl wait $(<id)"
	expect_equal survived "$(owner "lsctl logs $(<id)")"
	expect_equal owner "$(owner 'lsctl run -n id -un')"
	expect_health
}

test_join_restarts_the_agent_in_another_cluster() {
	root "mkdir other && printf '%s\n' '[node]' 'socket = /run/other.sock' 'state_dir = /var/tmp/other' \
		'role = client' '[load]' 'module = no' 'source = proc' >other/conf"
	root 'lsctl init --config $PWD/other/conf --name other --listen 127.0.0.1:7402 >other/invitation'
	root 'systemd-run --unit other --property Type=notify loadshared --config $PWD/other/conf'
	expect_match 'has joined' "$(root 'lsctl join --force <other/invitation')"
	expect_equal guest "$(owner 'lsctl --socket /run/other.sock run -n sh -c "echo \$LOADSHARE_NODE"')"
	root 'systemctl stop other'
}

test_slurms_commands_run_a_job_and_see_its_memory_limit() {
	expect_equal 0 "$(owner 'sbatch -Q --wait -o out --wrap "srun printenv SLURM_PROCID" && cat out')"
	expect_equal OUT_OF_MEMORY "$(owner 'sbatch -Q --wait -J big -o out --mem 32M --wrap "tail /dev/zero"
		sacct -nPX --name big -o state')"
}

test_remove_ends_jobs_and_purge_leaves_only_the_user() {
	local all='loadshare loadshare-dkms loadshare-slurm libloadshare-dev libloadshare0'

	owner 'lsctl submit sleep 12345'
	await root 'pgrep --full --exact "sleep 12345"'
	root "printf '%s\n' '[jobs]' 'cgroups = no' '[node]' 'cpus = 2' >>/etc/loadshare/loadshare.conf"
	root 'systemctl restart loadshare'
	owner 'lsctl submit sleep 23456'
	await root 'pgrep --full --exact "sleep 23456"'
	root 'grep launcher /proc/$(pgrep --full --exact "sleep 23456")/cgroup'
	root "dpkg --remove $all"
	expect_exit 1 '^$' root 'ps -C loadshared,ls-launcher,ls-supervisor,sleep'
	root 'test -s /etc/loadshare/cluster.key && test -s /var/lib/loadshare/journal.db'

	root "dpkg --purge $all"
	expect_no_output root 'find /boot /etc /run /usr /var/lib /sys/module -ignore_readdir_race -name "*loadshare*"'
	expect_no_output root 'find /sys/fs/cgroup -ignore_readdir_race -name "loadshare*"'
	expect_no_output root 'systemctl list-units --no-legend "loadshare*" && dkms status'
	root 'id loadshare'
}

test_make_install_from_a_fresh_clone_gives_the_same_service() {
	git clone --quiet "file://$project" clone
	env -u MAKEFLAGS make -s -C clone -j "$(nproc)" install DESTDIR="$PWD/root" HOST_HEADERS=/none
	tar -C root -c usr/local etc/pam.d | root 'tar -C / -x --touch --no-same-owner'
	root 'userdel loadshare && systemd-sysusers && systemctl enable --now loadshare'
	expect_equal 'loadshare /usr/local/sbin/loadshared' \
		"$(root "ps -o user:9=,exe= $(property MainPID)")"
	expect_match "^0::$guests/jobs/" "$(owner 'lsctl run -n --class guest cat /proc/self/cgroup')"
}

boot
run_tests
