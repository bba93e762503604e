// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/requirement.h"

#include <ctype.h>

#include "slurm/common/nodes.h"
#include "slurm/parse/hostlist.h"

#define OPERATORS "&|,()"

/* A label has only letters, digits and underscores, and does not begin with a digit. */
static const char *label_for(const char *name, size_t length)
{
	char *label = (char *)brief_text("%s%.*s", isdigit((u8)*name) ? "_" : "", (int)length,
					 name);

	for (char *byte = label; *byte; byte++)
		if (!isalnum((u8)*byte))
			*byte = '_';
	return label;
}

/* @comma is the operator that a comma stands for. */
static void write_labels(FILE *stream, const char *option_name, const char *text, const char *comma)
{
	if (strpbrk(text, "[]*"))
		die("--%s: brackets and counts are not supported by loadshare", option_name);
	while (*text) {
		size_t length = strcspn(text, OPERATORS);
		const char *label = label_for(text, length);

		if (!length)
			fputs(*text == ',' ? comma :
			      *text == '&' ? "&&" :
			      *text == '|' ? "||" :
			      *text == '(' ? "(" :
					     ")",
			      stream);
		else if (!hostlist_has(nodes_partitions(), label))
			die("--%s: no node has the label %s; an administrator can add it to node.labels",
			    option_name, label);
		else
			fputs(strcmp(label, DEFAULT_PARTITION) ? label : "1", stream);
		text += length ?: 1;
	}
}

/* Whether whole words of @model spell @type, as "RTX 3090" does rtx3090 and "A100" does not a10. */
static bool model_has_type(const char *model, const char *type)
{
	for (const char *start = model; *start; start++) {
		const char *have = start, *want = type;

		if (start > model && isalnum((u8)start[-1]))
			continue;
		while (*want && *have)
			if (!isalnum((u8)*want))
				want++;
			else if (!isalnum((u8)*have))
				have++;
			else if (tolower((u8)*want) == tolower((u8)*have))
				want++, have++;
			else
				break;
		if (!*want && !isalnum((u8)*have))
			return true;
	}
	return false;
}

static void write_gpu_type(FILE *stream, const char *type)
{
	const char *label = label_for(type, strlen(type));
	json_t *models = json_array(), *node;
	size_t i;

	fputs(hostlist_has(nodes_partitions(), label) ? label : "0", stream);
	json_array_foreach(nodes_all(), i, node) {
		const char *model = text_at(node, "gpu_model");

		if (!model_has_type(model, type) || hostlist_has(models, model) ||
		    strchr(model, '"'))
			continue;
		json_array_append_new(models, json_string(model));
		fprintf(stream, "||gpu_model==\"%s\"", model);
	}
	if (!json_array_size(models) && !hostlist_has(nodes_partitions(), label))
		die("no node has a GPU of the type %s, or that label", type);
}

static void begin_clause(FILE *stream)
{
	fputs(ftell(stream) ? ")&&(" : "(", stream);
}

char *requirement_from(const struct options *options, const struct size *size)
{
	const char *partition = option(options, "partition"),
		   *constraint = option(options, "constraint");
	char *text = NULL;
	size_t length, i;
	FILE *stream = must(open_memstream(&text, &length));
	json_t *name;

	if (partition && *partition) {
		begin_clause(stream);
		write_labels(stream, "partition", partition, "||");
	}
	if (constraint && *constraint) {
		begin_clause(stream);
		write_labels(stream, "constraint", constraint, "&&");
	}
	if (*size->gpu_type) {
		begin_clause(stream);
		write_gpu_type(stream, size->gpu_type);
	}
	json_array_foreach(size->exclude, i, name) {
		begin_clause(stream);
		fprintf(stream, "name!=\"%s\"", json_string_value(name));
	}
	fputs(ftell(stream) ? ")" : "", stream);
	fclose(stream);
	return must(text);
}
