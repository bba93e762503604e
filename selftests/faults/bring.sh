#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A job with --bring works in directories that only its origin has. The agents are started once.
# shellcheck disable=SC2016

source ../lib/faults.sh
source ../lib/own_disks.sh

give_own_disks
defer clear_machines
own_cluster 3

there() {
	ada lsctl run --bring --on n2 "$@"
}

shows_reason() {
	ada lsctl jobs --all --json "$1" | grep -q "$2"
}

test_it_is_off_unless_asked_for() {
	enter_as_ada /home/ada/off
	expect_exit 125 'cannot enter /home/ada/off' ada lsctl run --on n2 true
	occupy n1
	expect_exit 0 "staying here.*--bring.*'sudo lsctl set --all --save jobs.bring yes'" ada lsctl run true
	expect_exit 1 '^$' ada lsctl doctor >report
	grep 'cure: .*sudo lsctl set --all --save jobs.bring yes' report
}

test_the_setting_turns_it_on_but_not_for_each_rsh_or_any_dir() {
	enter_as_ada /home/ada/on
	lsctl set --all jobs.bring yes
	defer lsctl set --all jobs.bring no
	echo here >file
	expect_equal here "$(ada lsctl run --on n2 cat file)"
	expect_exit 125 'cannot enter|mount point' ada lsctl run --any-dir --on n2 true
	expect_match 'n2.*(cannot enter|mount point)' "$(ada lsctl each true 2>&1 || true)"
	expect_exit 1 'No such file' ada lsctl rsh n2 cat /home/ada/on/file
	on n1 "${as_ada[@]}" lsctl doctor | tee report
	grep -E '^ok +directory +n2, n3: .* jobs bring it along' report
}

test_what_it_writes_is_here_with_modes_times_links_and_renames() {
	enter_as_ada /home/ada/writes
	there sh -ec 'umask 027; mkdir -p a/b; head -c 5M /dev/urandom >a/b/old; cksum <a/b/old >sum
		mv a/b/old a/new; ln a/new hard; ln -s /no/such soft; echo x >script; chmod 751 script
		touch -d @1000000000 script; rmdir a/b'
	expect_equal "$(<sum)" "$(cksum <a/new)"
	expect_equal '640 2' "$(stat -c '%a %h' hard)"
	expect_equal '751 1000000000' "$(stat -c '%a %Y' script)"
	expect_equal /no/such "$(readlink soft)"
	expect_equal new "$(ls -A a)"
}

test_each_job_sees_the_files_as_they_are_though_they_share_a_mount() {
	local i

	enter_as_ada /home/ada/fresh
	for i in {1..9}; do
		echo "$i" >file
		touch -d @1000000000 file
		mkdir "new$i"
		expect_equal "$i" "$(there sh -c "cat file; test -d new$i && ! test -e new$((i + 1))")"
	done
	expect_equal 1 "$(helpers_on n2 | grep -c sshfs)"
}

test_compilers_git_sqlite_and_a_virtual_environment() {
	enter_as_ada /home/ada/tools
	defer rm -rf /home/ada/venv
	ada /usr/bin/python3 -m venv --without-pip ../venv
	echo 'answer = 42' >"$(echo ../venv/lib/python*/site-packages)/ours.py"
	echo 'int main(void) { return 7; }' >seven.c
	there sh -ec 'make -s seven; git init -q; git add seven.c; git -c user.name=a -c user.email=a@b commit -qm One
		sqlite3 db "pragma journal_mode = wal; create table t (x); insert into t values (5)" >/dev/null
		../venv/bin/python -c "import mmap, ours, os
fd = os.open(\"mapped\", os.O_RDWR | os.O_CREAT); os.ftruncate(fd, 2)
m = mmap.mmap(fd, 2); os.close(fd); m[:] = b\"%d\" % ours.answer; os._exit(0)"'
	expect_equal 42 "$(<mapped)"
	expect_exit 7 '^$' ./seven
	expect_equal One "$(ada git log --format=%s)"
	ada git fsck
	expect_equal 5 "$(ada sqlite3 db 'select x from t')"
}

test_make_batch_and_submit() {
	local id

	enter_as_ada /home/ada/kinds
	printf '%s\n' 'all: a b c; cat $^ >$@' 'a b c:; echo $$LOADSHARE_NODE >$@' >Makefile
	ada make -s -j 3 SHELL='lsctl sh --bring --on n2'
	expect_equal 'n2 n2 n2' "$(xargs <all)"

	ada mkfifo ../lines
	defer rm ../lines
	spawn "${as_ada[@]}" sh -c 'exec lsctl batch --bring --on n3 <../lines >output'
	exec 3>../lines
	echo 'test ! -e late && echo >early' >&3
	await test -e early
	echo seen >late
	echo 'cat late' >&3
	exec 3>&-
	wait $!
	expect_equal seen "$(<output)"

	id=$(ada lsctl submit --bring --on n3 --array 1-2 --output out.%a cat late 2>warning)
	expect_match 'n1 must stay up' "$(<warning)"
	ada lsctl wait "$id"
	expect_equal 'seen seen' "$(cat out.1 out.2 | xargs)"
	expect_exit 1 'rerun it there' ada lsctl --socket "$nodes/n2.sock" rerun "$id"
}

test_exec_sees_the_brought_files_and_lsctl_works_inside() {
	local id

	enter_as_ada /home/ada/inside
	id=$(ada lsctl submit --bring --on n2 sh -c 'echo brought >file; sleep infinity' 2>/dev/null)
	await test -s file
	expect_equal brought "$(ada lsctl exec -n "$id" cat file)"
	expect_match n2 "$(ada lsctl exec -n "$id" lsctl --socket "$nodes/n2.sock" get node.name)"
	ada lsctl kill "$id"
}

test_other_directories_links_and_paths_that_the_node_lacks() {
	local disk=$scratch/n2.disk

	enter_as_ada '/srv/data/a b'
	echo data >file
	enter_as_ada /srv/real/work
	ln -s real /srv/link
	defer rm /srv/link
	cd /srv/link/work
	echo own >"$disk/srv/own"
	expect_equal 'data own /srv/link/work' \
		"$(there --bring-dir '/srv/data/a b' sh -c 'cat "/srv/data/a b/file" /srv/own; cd "$PWD" && pwd' | xargs)"
	await prints own ls -A "$disk/srv"
	((EUID)) || expect_exit 1 'Permission denied|Read-only' there touch /srv/real/beside

	# Where the user may write, the rest of the node's directory is the real one.
	chmod 1777 "$disk/srv"
	defer chmod 755 "$disk/srv"
	there sh -c 'echo kept >/srv/left'
	expect_equal kept "$(<"$disk/srv/left")"
	await prints $'left\nown' ls -A "$disk/srv"
	if ((EUID == 0)); then
		install -d -o 2001 "$disk/srv/real"
		defer rmdir "$disk/srv/real"
		expect_exit 125 "/srv/real is another user's" there true
	fi
}

test_a_full_disk_fails_the_write() {
	enter_as_ada /srv/full
	mount -t tmpfs -o size=64k,mode=777 full /srv/full
	defer umount -l /srv/full
	cd /srv/full
	expect_exit 1 'error writing' there sh -c 'head -c 100k /dev/zero | dd of=file bs=100k iflag=fullblock'
}

test_a_waiting_job_does_not_take_a_directory_that_has_replaced_its_own() {
	local id

	enter_as_ada /srv/replaced
	id=$(ada lsctl submit --bring --on n2 --hold touch ran 2>/dev/null)
	mv /srv/replaced /srv/former
	defer rmdir /srv/former
	enter_as_ada /srv/replaced
	ada lsctl release "$id"
	await shows_reason "$id" 'it was replaced'
	test ! -e ran
}

test_bad_directories_are_refused() {
	expect_exit 125 'bring-dir: cannot enter /no/such' there --bring-dir /no/such true
	expect_exit 125 '/proc/sys cannot be brought' there --bring-dir /proc/sys true
	expect_exit 125 '--bring: / cannot be brought' there --chdir / true
	expect_exit 2 'not for gangs' ada lsctl submit --bring --ranks 2 true
}

test_the_server_has_only_the_brought_directory_and_others_see_no_mount() {
	local id pid

	enter_as_ada /srv/confined
	echo secret >/home/ada/secret
	ln -s /home/ada/secret absolute
	ln -s ../../home/ada/secret relative
	await prints '' helpers_on n1
	id=$(ada lsctl submit --bring --on n2 sh -c 'cat absolute relative ../../home/ada/secret >stolen
		echo $$ >pid; sleep infinity' 2>/dev/null)
	await test -s pid
	expect_no_output cat stolen
	grep -q ' /srv/confined .*nosuid,nodev.* fuse' "/proc/$(<pid)/mountinfo"
	expect_no_match 'fuse\.sshfs' "$(<"/proc/$(<"$nodes/n2.pid")/mountinfo")"
	((EUID)) || expect_exit 2 'Permission denied' ls "/proc/$(<pid)/cwd/"

	# Whatever the job's node asks, the server can name only what is under its root.
	pid=$(pgrep --ns "$(<"$nodes/n1.pid")" --nslist net -x sftp-server)
	expect_equal "$(stat -c %u .)" "$(ps -o uid:1= "$pid")"
	expect_equal '/ /0' "$(cut -d ' ' -f 5 "/proc/$pid/mountinfo" | sort | xargs)"
	expect_equal 0 "$(ls -A "/proc/$pid/root/0/../..")"
	ada lsctl kill "$id"
	await prints '' helpers_on n1
}

test_a_free_node_that_has_the_directory_is_preferred() {
	enter_as_ada /srv/preferred
	configure n4
	beside_n1=n4 start_agent n4
	defer stop_agent n4
	await_idle n1 n2 n3 n4
	occupy n1
	for _ in {1..6}; do
		await prints 'overloaded underloaded underloaded underloaded' states n1
		expect_equal n4 "$(ada lsctl run --bring printenv LOADSHARE_NODE)"
	done
	occupy n4
	await prints 'overloaded underloaded underloaded overloaded' states n1
	expect_match '^n[23]$' "$(ada lsctl run --bring printenv LOADSHARE_NODE)"
}

run_tests
