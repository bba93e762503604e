// SPDX-License-Identifier: LGPL-2.1-or-later
/* The handle. The files of this folder are the ones that use both client/ and messaging/. */
#include <stdlib.h>

#include "lib/gang/gang.h"
#include "lib/scheduler.h"

struct loadshare *loadshare_new(const char *socket)
{
	struct loadshare *handle = calloc(1, sizeof(*handle));

	if (!handle)
		return NULL;
	handle->consult_scheduler = scheduler_consult;
	handle->check_gang = gang_check_job;
	handle->socket = strdup(socket ?: default_socket());
	if (handle->socket)
		return handle;
	free(handle);
	return NULL;
}

void loadshare_free(struct loadshare *handle)
{
	if (handle)
		free(handle->socket);
	free(handle);
}

const char *loadshare_error(const struct loadshare *handle)
{
	return handle->error.text;
}

void loadshare_set_timeout(struct loadshare *handle, int timeout_ms)
{
	handle->timeout_ms = timeout_ms;
}
