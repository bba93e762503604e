// SPDX-License-Identifier: GPL-2.0-or-later
/* Collects the findings of all nodes, and prints them. */
#include "lsctl/cluster/doctor.h"

#define NAMES_SHOWN 6

/* In the order of the report. */
static const char *const checks[] = { "agent",	 "module",  "bpf",   "cgroups", "gpus",
				      "memory",	 "journal", "peers", "key",	"trust",
				      "version", "clock",   "user",  "jobs",	"directory" };

static void insert_sorted(json_t *names, const char *name)
{
	size_t at = json_array_size(names);

	while (at && strverscmp(json_string_value(json_array_get(names, at - 1)), name) > 0)
		at--;
	json_array_insert_new(names, at, json_text(name));
}

void findings_add(json_t *findings, const char *node, json_t *finding)
{
	char *key = must(json_dumps(finding, JSON_SORT_KEYS));

	if (!json_object_get(findings, key)) {
		json_object_set_new(finding, "nodes", json_array());
		json_object_set(findings, key, finding);
	}
	if (node)
		insert_sorted(json_object_get(json_object_get(findings, key), "nodes"), node);
	json_decref(finding);
	free(key);
}

static size_t index_of(const json_t *finding)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(checks) && strcmp(checks[i], text_of(finding, "check")) != 0)
		i++;
	return i;
}

static json_t *sort_findings(json_t *findings)
{
	json_t *ordered = json_array(), *finding;
	const char *key;

	/* A later release's checks come last. */
	for (size_t index = 0; index <= ARRAY_SIZE(checks); index++)
		json_object_foreach(findings, key, finding)
			if (index_of(finding) == index)
				json_array_append(ordered, finding);
	return ordered;
}

static void show_nodes(const json_t *nodes)
{
	size_t count = json_array_size(nodes);

	for (size_t i = 0; i < min(count, (size_t)NAMES_SHOWN); i++) {
		char *name = printable_copy(json_string_value(json_array_get(nodes, i)),
					    NODE_NAME_SIZE);

		printf("%s%s", i ? ", " : "", name);
		free(name);
	}
	if (count > NAMES_SHOWN)
		printf(" and %zu more", count - NAMES_SHOWN);
	fputs(count ? ": " : "", stdout);
}

static void show(const json_t *finding)
{
	printf("%s  %-9s  ", coloured(text_of(finding, "status"), 7), text_of(finding, "check"));
	show_nodes(json_object_get(finding, "nodes"));
	puts(text_of(finding, "text"));
	if (json_is_string(json_object_get(finding, "cure")))
		printf("%20scure: %s\n", "", text_of(finding, "cure"));
}

int findings_print(const struct invocation *invocation, json_t *findings)
{
	json_t *ordered = sort_findings(findings), *finding;
	size_t problems = 0, i;

	json_array_foreach(ordered, i, finding) {
		problems += !strcmp(text_of(finding, "status"), "problem");
		if (!invocation->json)
			show(finding);
	}
	if (invocation->json)
		print_json(stdout, json_incref(ordered));
	else if (problems)
		printf("\n%zu problem%s found.\n", problems, problems > 1 ? "s" : "");
	else
		puts("\nNo problem found.");
	json_decref(ordered);
	return problems ? EXIT_FAILURE : EXIT_SUCCESS;
}
