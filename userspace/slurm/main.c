// SPDX-License-Identifier: GPL-2.0-or-later
/* loadshare-slurm. It is each of Slurm's commands, by the name that it is run as. */
#include "slurm/common/allocation.h"
#include "slurm/node/leader.h"
#include "slurm/node/parts.h"
#include "slurm/node/tasks.h"

static const struct command *const commands[] = { &command_sacct,    &command_salloc,
						  &command_sbatch,   &command_scancel,
						  &command_scontrol, &command_sinfo,
						  &command_squeue,   &command_srun };

/* How the commands run this program on a job's nodes. */
static const struct {
	const char *flag;
	int (*run)(char **arguments);
} modes[] = { { "--bridge", allocation_bridge },
	      { "--leader", leader_main },
	      { "--part", part_main },
	      { "--tasks", tasks_main } };

#ifdef __SANITIZE_ADDRESS__
const char *__asan_default_options(void);

/* The commands leave their memory for exit() to free. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}
#endif

static int run(const struct command *command, char **argv)
{
	static struct options options;
	struct error why;
	int first, status = 0;

	options_init(&options, command->syntax);
	first = options_parse(&options, argv, FROM_COMMAND_LINE, !command->prefix, &why);
	if (first < 0 || options_take_variables(&options, command->prefix, &why))
		die_with(command->prefix ? EXIT_BAD_OPTION : EXIT_FAILURE, "%s", why.text);
	if (option(&options, "version")) {
		puts("slurm " SLURM_VERSION " (loadshare " VERSION ")");
	} else if (option(&options, "help")) {
		printf("Usage: %s [OPTIONS] %s\n\nThis is loadshare's %s, which follows that of Slurm %s.\n",
		       command->name, command->operands, command->name, SLURM_VERSION);
		options_print(command->syntax);
	} else {
		status = command->run(&options, argv + first);
	}
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %m");
	return status;
}

int main(int argc, char **argv)
{
	occupy_standard_descriptors();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(program_invocation_short_name, commands[i]->name))
			return run(commands[i], argv);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(modes); i++)
		if (!strcmp(argv[1], modes[i].flag)) {
			program_invocation_short_name = strcmp(argv[1], "--tasks") ? "slurmstepd" :
										     "srun";
			return modes[i].run(argv + 2);
		}
	die("run this program as sacct, salloc, sbatch, scancel, scontrol, sinfo, squeue or srun");
}
