// SPDX-License-Identifier: LGPL-2.1-or-later
/* The JSON of "lsctl usage": the sums of all nodes' accounting. */
#include <errno.h>

#include "base/json.h"
#include "base/units.h"
#include "lib/client/session.h"

struct totals {
	struct loadshare *handle;
	const char *by;
	/* An object, by key. */
	json_t *items;
	char missed[TEXT_SIZE / 2];
};

static void add_item(struct totals *totals, json_t *item)
{
	json_t *total = json_object_get(totals->items, text_at(item, "key")), *value;
	const char *field;

	if (!total) {
		total = json_pack("{ss}", totals->by, text_at(item, "key"));
		json_object_set_new(totals->items, text_at(item, "key"), total);
	}
	json_object_foreach(item, field, value) {
		double sum = number_at(total, field) + json_number_value(value);

		if (json_is_number(value))
			json_object_set_new(total, field,
					    json_is_integer(value) ? json_integer((json_int_t)sum) :
								     json_real(sum));
	}
}

static int take_page(void *context, const Wire__Answer *answer)
{
	json_t *page = json_loadb((const char *)answer->data.data, answer->data.len, 0, NULL),
	       *item;
	struct totals *totals = context;
	size_t i;

	json_array_foreach(page, i, item)
		add_item(totals, item);
	json_decref(page);
	if (answer->error != EHOSTDOWN && answer->error != EOPNOTSUPP)
		return answer_error(totals->handle, answer);
	append_into(totals->missed, "%s%s", *totals->missed ? ", " : "", answer->node);
	return 0;
}

static int by_cpu_time(const void *first, const void *second)
{
	return ORDER(number_at(*(json_t *const *)second, "cpu_seconds"),
		     number_at(*(json_t *const *)first, "cpu_seconds"));
}

/* The most CPU time comes first. NULL if memory ran out. */
static json_t *sort_items(json_t *items)
{
	json_t **sorted = calloc(json_object_size(items) + 1, sizeof(json_t *));
	json_t *list = sorted ? json_array() : NULL, *item;
	const char *key;
	size_t count = 0;

	if (!sorted)
		return NULL;
	json_object_foreach(items, key, item)
		sorted[count++] = item;
	qsort(sorted, count, sizeof(json_t *), by_cpu_time);
	for (size_t i = 0; i < count; i++)
		json_array_append(list, sorted[i]);
	free(sorted);
	return list;
}

int loadshare_usage(struct loadshare *handle, const char *by, double since, const char *user,
		    char **json)
{
	static const char *const keys[] = { "user", "name", "node", NULL };
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__USAGE, .everywhere = true);
	Wire__UsageArgs args = WIRE(usage_args, .user = (char *)user,
				    .since_ms = since > 0 && since < 1e15 ? (u64)(since * 1000) :
									    0);
	struct totals totals = { .handle = handle, .by = by };
	u32 key;
	int err;

	if (parse_choice(by, keys, &key, &handle->error))
		return error_prefix(&handle->error, -EINVAL, "--by %s: ", by);
	args.by = key;
	totals.items = json_object();
	err = session_ask_pages(handle, &query, &args, take_page, &totals);
	err = err ?: dump_json(handle, sort_items(totals.items), JSON_REAL_PRECISION(12), json);
	if (!err)
		format_into(
			handle->error.text, "%s%s",
			*totals.missed ?
				"these nodes are left out, since they are down or have an older loadshare: " :
				"",
			totals.missed);
	json_decref(totals.items);
	return err;
}
