// SPDX-License-Identifier: GPL-2.0-or-later
/* Any text, for each of the parsers of Slurm's syntax. */
#include "base/program.h"
#include "slurm/parse/columns.h"
#include "slurm/parse/directives.h"
#include "slurm/parse/file_name.h"
#include "slurm/parse/hostlist.h"
#include "slurm/parse/job_syntax.h"
#include "slurm/parse/values.h"

static void parse_values(const char *text)
{
	struct error why;

	slurm_parse_time(text, &(u32){ 0 }, &why);
	slurm_parse_memory(text, &(u64){ 0 }, &why);
	slurm_parse_range(text, &(u32){ 0 }, &(u32){ 0 }, &why);
	slurm_parse_gres(text, &(struct gpu_request){}, &why);
	slurm_parse_warning(text, &(struct time_warning){}, &why);
	slurm_parse_date(text, 1 << 30, &(time_t){ 0 }, &why);
}

/* A list must mean the same names once it is compressed. */
static void parse_hostlist(const char *text)
{
	json_t *names = json_array(), *again = json_array();
	struct error why;
	char *compressed;

	if (!hostlist_expand(text, names, &why)) {
		compressed = hostlist_compress(names);
		if (hostlist_expand(compressed, again, &why) || !json_equal(names, again))
			abort();
		free(compressed);
	}
	json_decref(names);
	json_decref(again);
}

static void parse_script(const char *text)
{
	char *script = format_text("#!/bin/sh\n#SBATCH %s", text);
	static struct options options;
	struct error why;

	options_init(&options, &sbatch_syntax);
	if (directives_parse(script, &options, &why) &&
	    strncmp(why.text, "line ", strlen("line ")) != 0)
		abort();
	options_exit(&options);
	free(script);
}

static void parse_file_name(const char *text)
{
	char *name = file_name_expand(text, &(struct file_name_values){
						    .name = "x", .user = "u", .node = "n" });

	if (!strpbrk(text, "%\\") && strcmp(name, text) != 0)
		abort();
	free(name);
}

static void parse_formats(const char *text)
{
	const struct field fields[] = { { 'j', "JobID", "ID", NULL, text, 3 }, {} };
	struct columns columns = {};
	struct error why;

	columns_parse_letters(&columns, text, fields, &why);
	columns_parse_names(&columns, text, fields, &why);
	columns_parse_accounting(&columns, text, fields, NULL, &why);
	columns_print(&columns, text);
	columns_exit(&columns);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static void (*const parsers[])(const char *) = { parse_values, parse_hostlist, parse_script,
							 parse_file_name, parse_formats };
	static FILE *nothing;
	char *text;

	if (!size)
		return 0;
	nothing = nothing ?: must(freopen("/dev/null", "w", stdout));
	text = must(strndup((const char *)bytes + 1, size - 1));
	parsers[bytes[0] % ARRAY_SIZE(parsers)](text);
	free(text);
	return 0;
}
