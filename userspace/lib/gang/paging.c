// SPDX-License-Identifier: LGPL-2.1-or-later
/* Fetches every node's record of a gang's page faults. */
#include <errno.h>
#include <stdlib.h>

#include "lib/client/records.h"
#include "paging/report.h"

struct fetch {
	struct loadshare *handle;
	u64 gang;
	struct paging_page *pages;
	size_t count;
	/* A sentence for each node that could not be asked. */
	json_t *silent;
};

static bool is_valid(const Wire__Paging *message)
{
	for (size_t i = 0; i < message->n_series; i++)
		if (!series_is_valid(message->series[i]))
			return false;
	return message->began_ns <= message->ended_ns;
}

static bool is_fetching_from(const struct fetch *fetch, const char *node)
{
	return fetch->count && !strcmp(fetch->pages[fetch->count - 1].node, node);
}

static int take_page(void *context, const Wire__Answer *answer)
{
	struct fetch *fetch = context;
	struct paging_page *grown, *page;

	/* A node that fails at its first page is left out. An error with no node is our agent's. */
	if (answer->error && *answer->node && !is_fetching_from(fetch, answer->node))
		return json_array_append_new(fetch->silent, json_text(answer->text)) ?
			       out_of_memory(fetch->handle) :
			       0;
	if (answer->error)
		return answer_error(fetch->handle, answer);
	if (!answer->data.len)
		return 0;
	grown = reallocarray(fetch->pages, fetch->count + 1, sizeof(*grown));
	if (!grown)
		return out_of_memory(fetch->handle);
	fetch->pages = grown;
	page = &grown[fetch->count];
	copy_text(page->node, answer->node);
	page->message = wire_unpack(&wire__paging__descriptor, answer->data.len, answer->data.data);
	fetch->count += !!page->message;
	if (page->message && is_valid(page->message))
		return 0;
	return error_set(&fetch->handle->error, EPROTO, "the record from %s is garbled",
			 answer->node);
}

static int explain_absence(const struct fetch *fetch)
{
	const char *silence = json_string_value(json_array_get(fetch->silent, 0));

	return error_set(&fetch->handle->error, ENOENT,
			 "there is no record of a gang " HEX_ID_FORMAT " of yours%s%s", fetch->gang,
			 silence ? ", but " : "",
			 silence ?: "; one is kept for up to an hour after its gang has ended");
}

static int dump_report(struct fetch *fetch, char **json)
{
	const struct paging_page *pages = fetch->pages;
	size_t count = paging_latest_run(fetch->pages, fetch->count, fetch->gang);
	size_t untraced = 0;
	json_t *report;

	for (size_t i = 0; i < count; i++)
		untraced += !!*pages[i].message->why_not;
	if (untraced == count)
		return error_set(&fetch->handle->error, ENODEV, "%s recorded nothing: %s",
				 pages[0].node, pages[0].message->why_not);
	report = paging_report(pages, count, fetch->gang, fetch->silent);
	return dump_json(fetch->handle, report, JSON_REAL_PRECISION(9), json);
}

int loadshare_gang_paging(struct loadshare *handle, const char *id, char **json)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__GANG_PAGING,
				 .everywhere = true);
	Wire__JobSelector args = WIRE(job_selector);
	struct fetch fetch = { .handle = handle };
	int err;

	*json = NULL;
	if (parse_job_id(handle, id, &args.job))
		return error_set(
			&handle->error, EINVAL,
			"'%s' is not a gang's id, which has 16 digits; 'lsctl gang list' lists them",
			id);
	fetch.gang = args.job;
	fetch.silent = json_array();
	err = session_ask_pages(handle, &query, &args, take_page, &fetch);
	if (!err)
		err = fetch.count ? dump_report(&fetch, json) : explain_absence(&fetch);
	while (fetch.count)
		wire__paging__free_unpacked(fetch.pages[--fetch.count].message, NULL);
	free(fetch.pages);
	json_decref(fetch.silent);
	return err;
}
