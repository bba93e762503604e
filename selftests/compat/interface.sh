#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What a program may have been written or compiled against: the library, the headers, the module's
# files, the command lines and the numbers on the wire.

source ../lib/agents.sh
source ./programs.sh

# expect_kept FUNCTION [ARGUMENT]...: FUNCTION, given a tree and then those, prints a line for each
# thing in it. The new tree must have every line of the old.
expect_kept() {
	"$1" "$old_tree" "${@:2}" >old.txt
	"$1" "$project" "${@:2}" >new.txt
	expect_subset old.txt new.txt
}

symbols() {
	objdump -p "$1/build/lib/libloadshare.so" | grep SONAME
	# A later version may become a symbol's default, so @@ counts as @.
	nm -D --defined-only "$1/build/lib/libloadshare.so" | cut -d ' ' -f 2- | sed s/@@/@/
}

test_the_librarys_symbols_and_their_versions() {
	expect_kept symbols
}

# The header is stdin so that ccache, which would not write the list, keeps out of it.
prototypes() {
	gcc -fsyntax-only -aux-info declared -x c - <"$1/userspace/lib/loadshare.h"
	grep -o 'extern .*\bloadshare_.*' declared
}

test_the_prototypes() {
	expect_kept prototypes
}

# Each member with its offset and size. The size of a struct is left out, since those that callers
# allocate are inside others and would move the members after them.
members() {
	gcc -c -g -fno-eliminate-unused-debug-types -x c "$1/userspace/lib/loadshare.h" -o types.o
	pahole types.o | awk '$1 == "struct" && $3 == "{" { name = $2 }
		name ~ /^loadshare_/ && /; +\/\*/ { $1 = $1; print name ": " $0 }'
}

test_the_layout_of_the_structs() {
	expect_kept members
}

# constants TREE HEADER: the values that the old header's names have there. The highest attribute and
# descriptor grow with each that is added.
constants() {
	{
		cat <<-END
			#include <stdio.h>
			#include "$1/$2"
			#define SHOW(name) printf(_Generic(name, char *: "%s %s\n", int: "%s %d\n", \
				unsigned: "%s %uU\n", unsigned long long: "%s %lluULL\n"), #name, name);
			int main(void) {
		END
		gcc -E -dD "$old_tree/$2" | grep -oP '\bLOADSHARE_\w+\b(?!\()' |
			grep -vxE 'LOADSHARE_(H|[AD]_MAX)' | sort -u | sed 's/.*/SHOW(&)/'
		echo '}'
	} | gcc -w -x c - -o constants
	./constants
}

test_the_librarys_constants() {
	expect_kept constants userspace/lib/loadshare.h
}

test_the_netlink_constants() {
	expect_kept constants kmod/uapi/loadshare.h
}

# kmod/sysfs_abi.sh checks that the module has exactly the files that are documented.
sysfs_files() {
	find "$1/Documentation" -name sysfs-kernel-loadshare -exec awk '$1 == "What:" { print $2 }' {} +
}

test_the_sysfs_files() {
	expect_kept sysfs_files
}

# stored.sh has a file that sets them all.
test_the_configuration_keys_and_their_defaults() {
	old loadshared --check --config /dev/null >released.txt
	with_new_defaults released.txt >old.txt
	new loadshared --check --config /dev/null >new.txt
	expect_subset old.txt new.txt
}

old_commands() {
	local group

	old lsctl --help | awk '/^  [a-z]+  / { print $1 }'
	for group in gang service; do
		old lsctl $group --help | awk -v group=$group '/^  [a-z]+  / { print group, $1 }'
	done
}

# try_option COMMAND OPTION: prints the exit status, or "unknown". An option that has a value takes
# the first --help, and the second then keeps the command from running.
try_option() {
	local status=0

	# shellcheck disable=SC2086 # a command may be two words
	lsctl $1 "$2" --help --help &>said || status=$?
	[[ $(<said) != *'unknown option'* ]] || status=unknown
	echo "$1 $2: $status"
}

test_the_commands_and_their_options() {
	local command option result

	old_commands >commands
	grep -x 'gang run' commands
	while read -r command; do
		# shellcheck disable=SC2086
		for option in $(old lsctl help $command | grep -oP '(?<![\w-])(--[a-z][a-z-]*|-[a-z]\b)' | sort -u); do
			result=$(old try_option "$command" "$option")
			# The help also names options of other programs.
			[[ $result != *unknown ]] || continue
			echo "$result" >>old.txt
			new try_option "$command" "$option" >>new.txt
		done
	done <commands
	expect_subset old.txt new.txt
}

# This alone covers the messages that only nodes with the module, or with gateways, send.
test_the_numbers_on_the_wire() {
	local old_schemas new_schemas arguments

	mapfile -t old_schemas < <(find "$old_tree/userspace" -name '*.proto')
	mapfile -t new_schemas < <(find "$project/userspace" -name '*.proto')
	# ARGS(key_value) in the table of requests is the message KeyValue.
	arguments=$(grep -oP '\bARGS\(\K\w+' "$project/userspace/agent/dispatch.c" |
		sed -E 's/(^|_)(.)/\U\2/g' | paste -sd ' ')
	awk -f "$project/selftests/compat/schema.awk" -v "arguments=$arguments" \
		side=old "${old_schemas[@]}" side=new "${new_schemas[@]}" >differences
	expect_match '^[1-9][0-9]{2,} compared$' "$(<differences)"
}

run_tests
