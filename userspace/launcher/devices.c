// SPDX-License-Identifier: GPL-2.0-or-later
#include "launcher/devices.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/bpf.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/protocol.h"

#define MINOR_BITS 20
#define SEARCH_LEAST_S 5ULL

/* It reports twice, so that the launcher has the cards even if nvidia-smi hangs. */
static _Noreturn void find_and_report(int launcher, uid_t uid, gid_t gid)
{
	struct gpu_cards cards;

	signal(SIGCHLD, SIG_DFL);
	/* This closes the agent's socket. */
	if (dup3(launcher, FIRST_FD, O_CLOEXEC) < 0 || setsid() < 0 ||
	    (!geteuid() && (setgroups(0, NULL) || setgid(gid) || setuid(uid))))
		_exit(EXIT_FAILURE);
	closefrom(FIRST_FD + 1);
	gpu_cards_read(&cards, "");
	send(FIRST_FD, &cards, sizeof(cards), 0);
	gpu_cards_read_fully(&cards, "");
	send(FIRST_FD, &cards, sizeof(cards), 0);
	_exit(EXIT_SUCCESS);
}

/* nvidia-smi can take over a second to start each card. */
static u64 search_seconds(const struct devices *devices)
{
	u64 seconds = max(2ULL * devices->cards.count, SEARCH_LEAST_S);

	return min(seconds, (u64)DEVICES_TIMEOUT_S);
}

void devices_find(struct devices *devices, uid_t uid, gid_t gid)
{
	u64 start_ns = clock_ns(), end_ns;
	int pair[2], left_ms;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
		return;
	pid = fork();
	if (pid == 0)
		find_and_report(pair[1], uid, gid);
	close(pair[1]);
	do {
		end_ns = start_ns + search_seconds(devices) * NSEC_PER_SEC;
		left_ms = (int)((end_ns - min(end_ns, clock_ns())) / NSEC_PER_MSEC);
		devices->timed_out = !poll(&(struct pollfd){ pair[0], POLLIN }, 1, left_ms);
	} while (recv(pair[0], &devices->cards, sizeof(devices->cards), MSG_DONTWAIT) > 0);
	close(pair[0]);
	/* A process that is stuck in a driver may never end, so none is waited for. */
	if (devices->timed_out && pid > 0)
		kill(-pid, SIGKILL);
	devices->cards.count = min(devices->cards.count, (u32)GPUS_MAX);
}

/* Before Linux 5.11, all of root's programs together count against the caller's locked memory. */
static int load_unlimited(union bpf_attr *load)
{
	struct rlimit own;
	int program, saved;

	getrlimit(RLIMIT_MEMLOCK, &own);
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, load, sizeof(*load));
	saved = errno;
	setrlimit(RLIMIT_MEMLOCK, &own);
	errno = saved;
	return program;
}

#define INSN(operation, ...) ((struct bpf_insn){ .code = (operation), __VA_ARGS__ })
#define LOAD(reg, field)                                                        \
	INSN(BPF_LDX | BPF_MEM | BPF_W, .dst_reg = (reg), .src_reg = BPF_REG_1, \
	     .off = offsetof(struct bpf_cgroup_dev_ctx, field))
#define ALU(operation, reg, value) \
	INSN(BPF_ALU64 | (operation) | BPF_K, .dst_reg = (reg), .imm = (value))
#define SKIP_UNLESS(reg, value, count) \
	INSN(BPF_JMP | BPF_JNE | BPF_K, .dst_reg = (reg), .imm = (value), .off = (count))

/* Returns a descriptor or -1. The program returns 0 for the cards in @mask, and 1 for all else. */
static int load_program(const struct gpu_cards *cards, u64 mask)
{
	struct bpf_insn program[9 + 2 * GPUS_MAX], *next = program;
	union bpf_attr load;

	*next++ = ALU(BPF_MOV, BPF_REG_0, 1);
	*next++ = LOAD(BPF_REG_2, major);
	*next++ = LOAD(BPF_REG_3, minor);
	*next++ = ALU(BPF_LSH, BPF_REG_2, MINOR_BITS);
	*next++ = INSN(BPF_ALU64 | BPF_OR | BPF_X, .dst_reg = BPF_REG_2, .src_reg = BPF_REG_3);
	*next++ = LOAD(BPF_REG_3, access_type);
	*next++ = ALU(BPF_AND, BPF_REG_3, 0xffff);
	mask &= cards->count ? ~0ULL >> (64 - cards->count) : 0;
	*next++ = SKIP_UNLESS(BPF_REG_3, BPF_DEVCG_DEV_CHAR, 2 * __builtin_popcountll(mask));
	for (; mask; mask &= mask - 1) {
		const struct gpu_card *card = &cards->card[__builtin_ctzll(mask)];

		*next++ = SKIP_UNLESS(BPF_REG_2, card->major << MINOR_BITS | card->minor, 1);
		*next++ = ALU(BPF_MOV, BPF_REG_0, 0);
	}
	*next++ = INSN(BPF_JMP | BPF_EXIT);

	/* The kernel wants the whole union zeroed, which an initializer does not promise. */
	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
	load.insns = (uintptr_t)program;
	load.insn_cnt = next - program;
	load.license = (uintptr_t) "GPL";
	return load_unlimited(&load);
}

void devices_check(struct devices *devices)
{
	int program = load_program(&devices->cards, ~0ULL);

	if (program < 0)
		error_set(&devices->why_no_denial, errno,
			  "the kernel refuses a device program: %m");
	else
		close(program);
}

/* With no flags it replaces the cgroup's last program, so a gang's cgroup has only one. */
int devices_deny(const struct devices *devices, int cgroup, u64 mask, struct error *error)
{
	int program = load_program(&devices->cards, mask), err = 0;
	union bpf_attr attach;

	memset(&attach, 0, sizeof(attach));
	attach.target_fd = cgroup;
	attach.attach_bpf_fd = program;
	attach.attach_type = BPF_CGROUP_DEVICE;
	if (program < 0 || syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)))
		err = error_set(error, errno, "cannot confine it to its GPUs: %m");
	close(program);
	return err;
}
