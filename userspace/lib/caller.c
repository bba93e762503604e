// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/caller.h"

#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/traits.h"

static const u32 network_filesystems[] = {
	NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,  CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,
	AFS_FS_MAGIC,	 V9FS_MAGIC,	   OCFS2_SUPER_MAGIC, 0x01161970, /* GFS2 */
	0x0bd00bd0, /* Lustre */
	0x47504653, /* GPFS */
	0x19830326, /* BeeGFS */
};

int caller_directory(struct caller_directory *directory, struct error *error)
{
	struct statfs filesystem;
	struct stat file;

	if (!getcwd(directory->path, sizeof(directory->path)) || stat(".", &file) ||
	    statfs(".", &filesystem))
		return error_set(error, errno,
				 "cannot find the current directory: %m; change to another");
	directory->inode = file.st_ino;
	directory->on_network = false;
	for (size_t i = 0; i < ARRAY_SIZE(network_filesystems); i++)
		directory->on_network |= (u32)filesystem.f_type == network_filesystems[i];
	return 0;
}

/* umask() can read it only by changing it, under any other thread's feet. */
static u32 current_umask(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	unsigned int mask = 077;
	char line[256];

	while (status && fgets(line, sizeof(line), status) && sscanf(line, "Umask: %o", &mask) != 1)
		;
	if (status)
		fclose(status);
	return mask;
}

static void note_signals(Wire__Command *command)
{
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		u64 bit = 1ULL << (number - 1);

		if (sigismember(&blocked, number) == 1)
			command->blocked_signals |= bit;
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			command->ignored_signals |= bit;
	}
}

ProtobufCBinaryData caller_pack_command(Wire__Command command, struct caller_directory *directory)
{
	Wire__Limit limits[RLIM_NLIMITS], *pointers[RLIM_NLIMITS];
	struct rlimit limit;

	command.environment = environ;
	while (environ && environ[command.n_environment])
		command.n_environment++;
	command.directory = directory->path;
	command.directory_inode = directory->inode;
	command.umask = current_umask();
	command.nice = getpriority(PRIO_PROCESS, 0);
	command.personality = personality(0xffffffff);
	command.scheduling_policy = sched_getscheduler(0);
	command.io_priority = io_priority();
	command.no_new_privileges = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
	note_signals(&command);

	command.limits = pointers;
	for (u32 resource = 0; resource < RLIM_NLIMITS; resource++) {
		if (getrlimit(resource, &limit))
			continue;
		limits[resource] = (Wire__Limit)WIRE(limit, .resource = resource,
						     .soft = limit.rlim_cur,
						     .hard = limit.rlim_max);
		pointers[command.n_limits++] = &limits[resource];
	}
	return wire_pack(&command.base);
}
