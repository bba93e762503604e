// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In place of supervisor/process.c, directory.c and usage.c, and of the system calls by which a
 * supervisor watches its child. A command only waits, and each start and end is recorded in its
 * test_job.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel.h"
#include "supervisor/directory.h"
#include "supervisor/process.h"
#include "supervisor/usage.h"

/* Above any real one. A supervisor has one child, so all can have the same. */
#define COMMAND_PID (1 << 30)
#define GPUS_VARIABLE "CUDA_VISIBLE_DEVICES="

static struct supervised *own(void)
{
	expect(current->kind == PROC_SUPERVISOR);
	return current->context;
}

static bool is_running(const struct supervised *supervised)
{
	return supervised->execution && supervised->execution->end_ns == NEVER;
}

static void end_command(struct supervised *supervised, int status)
{
	struct signalfd_siginfo info = { .ssi_signo = SIGCHLD };

	if (!is_running(supervised))
		return;
	trace("job %u ends with status %#x", supervised->job->number, status);
	supervised->execution->end_ns = world.now_ns;
	supervised->execution->status = status;
	watch_stop(&supervised->exit);
	expect(write(supervised->signal_fd, &info, sizeof(info)) == sizeof(info));
	loop_poll_again();
}

static void exit_command(void *context)
{
	struct supervised *supervised = context;

	end_command(supervised, W_EXITCODE(supervised->job->exit_code, 0));
}

/* A real command has SIGKILL as its parent-death signal. */
void command_orphan(struct supervised *supervised)
{
	end_command(supervised, SIGKILL);
}

unsigned int commands_running(const struct test_node *node)
{
	unsigned int count = 0;

	for (const struct test_job *job = world.jobs; job < world.jobs + world.job_count; job++)
		for (unsigned int i = 0; i < job->execution_count; i++)
			count += job->executions[i].node == node &&
				 job->executions[i].end_ns == NEVER;
	return count;
}

static u32 gpu_mask_of(char *const *variables)
{
	u32 mask = 0;

	for (; *variables; variables++)
		for (u32 gpu = 0; gpu < NODE_GPUS; gpu++)
			if (!strncmp(*variables, GPUS_VARIABLE, strlen(GPUS_VARIABLE)) &&
			    strchr(*variables, (int)('0' + gpu)))
				mask |= BIT(gpu);
	return mask;
}

pid_t process_spawn(const Wire__Command *command, const struct process_options *options,
		    struct error *failure)
{
	struct test_job *job = &world.jobs[strtoul(command->arguments[0], NULL, 10)];
	struct supervised *supervised = own();

	expect(!supervised->job && job->execution_count < EXECUTIONS_MAX);
	trace("job %u starts", job->number);
	supervised->job = job;
	supervised->execution = &job->executions[job->execution_count++];
	*supervised->execution = (struct execution){ .node = current->node,
						     .attempt = supervised->attempt,
						     .gpu_mask = gpu_mask_of(options->variables),
						     .start_ns = world.now_ns,
						     .end_ns = NEVER };
	watch_timer(&supervised->exit, loop_of(&world_proc), exit_command, supervised);
	watch_after(&supervised->exit, job->duration_ns);
	proc_did_effect();
	return COMMAND_PID;
}

int directory_enter(Wire__Command *command, bool verify, char warning[TEXT_SIZE],
		    struct error *error)
{
	return current->node->lacks_directory ? error_set(error, ENOENT, "cannot enter /job: %m") :
						0;
}

void process_kill_descendants(void)
{
	end_command(own(), SIGKILL);
	own()->is_reaped = true;
}

void process_terminate_others(pid_t group, int number)
{
}

bool process_has_children(void)
{
	return is_running(own());
}

void usage_measure(struct usage *usage, const char *cgroup)
{
}

u64 usage_reaped_cpu_us(void)
{
	return 0;
}

u64 usage_oom_kills(const char *cgroup)
{
	return 0;
}

const char *usage_unenforced(const char *cgroup, const Wire__Resources *resources)
{
	return NULL;
}

WRAP(int, kill, pid_t pid, int number)
{
	struct supervised *supervised = own();

	expect(abs(pid) == COMMAND_PID);
	if (number == SIGKILL || (number == SIGTERM && !supervised->job->ignores_sigterm))
		end_command(supervised, number);
	return 0;
}

WRAP(pid_t, waitpid, pid_t pid, int *status, int options)
{
	struct supervised *supervised;

	if (current->kind == PROC_WORLD)
		return __real_waitpid(pid, status, options);
	supervised = own();
	if (!supervised->execution || is_running(supervised) || supervised->is_reaped)
		return 0;
	supervised->is_reaped = true;
	*status = supervised->execution->status;
	return COMMAND_PID;
}

WRAP(int, signalfd, int fd, const sigset_t *signals, int flags)
{
	int ends[2];

	expect(!pipe2(ends, O_NONBLOCK));
	own()->signal_fd = ends[1];
	return ends[0];
}

/* The real process must still end on Ctrl-C. */
WRAP(int, sigprocmask, int how, const sigset_t *signals, sigset_t *old)
{
	return 0;
}
