// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/hostlist.h"
#include "slurm/query/node_fields.h"

#define NAME_WIDTH 9

static const struct option_syntax syntax = {
	.supported =
		"clusters|cluster/M= dead/d Format/O= format/o= list-reasons/R long/l Node/N nodes/n= "
		"noheader/h partition/p+ responding/r states/t+ summarize/s",
	.ignored = "all/a exact/e federation hide local noconvert sort/S= verbose/v",
	.refused = "iterate/i= json reservation/T yaml",
	.variables = "SINFO_FORMAT:format SINFO_PARTITION:partition SLURM_CLUSTERS:clusters",
};

struct listing {
	const struct options *options;
	struct columns columns;
	struct node_group *groups;
	size_t count;
	/* From the text of a row, but for its totals, to its group's nodes. */
	json_t *by_key;
};

static const char *standard_format(const struct options *options)
{
	int node_width = NAME_WIDTH, width = NAME_WIDTH;
	const json_t *item;
	size_t i;

	json_array_foreach(nodes_all(), i, item)
		node_width = max(node_width, (int)strlen(text_at(item, "name")));
	json_array_foreach(nodes_partitions(), i, item)
		width = max(width, (int)json_string_length(item));
	if (option(options, "list-reasons"))
		return "%20E %9u %19H %N";
	if (option(options, "summarize"))
		return brief_text("%%%dP %%.5a %%.10l %%.16F %%N", width);
	if (option(options, "Node"))
		return brief_text("%%%dN %%.6D %%.%dP %s", node_width, width,
				  option(options, "long") ?
					  "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" :
					  "%6t");
	return brief_text("%%%dP %%.5a %%.10l %s", width,
			  option(options, "long") ? "%.10s %.4r %.8h %.10g %.6D %.11T %N" :
						    "%.6D %.6t %N");
}

static u32 wanted_states(const struct options *options)
{
	u32 states = node_states_parse(option(options, "states")	       ?:
					       option(options, "list-reasons") ? "down,drain" :
										 "all");

	if (option(options, "dead"))
		return states & BIT(NODE_DOWN);
	return option(options, "responding") ? states & ~BIT(NODE_DOWN) : states;
}

static void add(struct listing *listing, const char *partition, json_t *node)
{
	struct node_group group = { partition, json_pack("[O]", node) };
	char key[8 * TEXT_SIZE] = "";
	json_t *others;

	if (option(listing->options, "Node"))
		format_into(key, "%s %s", text_at(node, "name"), partition);
	for (size_t i = 0; i < listing->columns.count; i++) {
		const struct field *field = listing->columns.column[i].field;

		if (field && !node_field_is_total(field))
			append_into(key, "\n%s", field_value(field, &group) ?: "");
	}
	others = json_object_get(listing->by_key, key);
	if (!others) {
		json_object_set_nocheck(listing->by_key, key, group.nodes);
		listing->groups = grow_array(listing->groups, listing->count, sizeof(group));
		listing->groups[listing->count++] = group;
		return;
	}
	for (size_t i = 0; i < json_array_size(others); i++)
		if (json_array_get(others, i) == node)
			return;
	json_array_append(others, node);
}

/* With --Node the rows are in order of node. Otherwise they are by partition, and then by state. */
static void gather(struct listing *listing)
{
	const struct options *options = listing->options;
	bool is_by_node = option(options, "Node");
	size_t partitions = json_array_size(nodes_partitions()),
	       nodes = json_array_size(nodes_all());
	json_t *named = nodes_named(options, "nodes");
	u32 states = wanted_states(options);

	for (size_t outer = 0; outer < (is_by_node ? nodes : partitions * NODE_STATES); outer++)
		for (size_t inner = 0; inner < (is_by_node ? partitions : nodes); inner++) {
			json_t *node = json_array_get(nodes_all(), is_by_node ? outer : inner);
			const char *partition = json_string_value(json_array_get(
				nodes_partitions(), is_by_node ? inner : outer / NODE_STATES));

			if ((is_by_node || node_state(node) == outer % NODE_STATES) &&
			    states & BIT(node_state(node)) && node_is_in(node, partition) &&
			    list_allows(option(options, "partition"), partition) &&
			    (!json_array_size(named) || hostlist_has(named, text_at(node, "name"))))
				add(listing, partition, node);
		}
}

static int run(struct options *options, char **operands)
{
	struct listing listing = { .options = options,
				   .columns.absent = "(null)",
				   .by_key = json_object() };
	struct error why;

	if (operands[0])
		die("'%s' is not an option", operands[0]);
	check_cluster_name(options);
	if (option(options, "Format") ?
		    columns_parse_names(&listing.columns, option(options, "Format"), node_fields,
					&why) :
		    columns_parse_letters(&listing.columns,
					  option(options, "format") ?: standard_format(options),
					  node_fields, &why))
		die("%s", why.text);
	gather(&listing);
	if (option(options, "long") && !option(options, "noheader"))
		fputs(ctime(&(time_t){ time(NULL) }), stdout);
	if (!option(options, "noheader"))
		columns_print(&listing.columns, NULL);
	for (size_t i = 0; i < listing.count; i++)
		columns_print(&listing.columns, &listing.groups[i]);
	return 0;
}

const struct command command_sinfo = {
	.name = "sinfo", .operands = "", .syntax = &syntax, .run = run
};
