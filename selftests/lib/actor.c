// SPDX-License-Identifier: GPL-2.0-or-later
/* actor ROLE [WORD]...: a process for tests to deal with. Each role is a function below. */
#include <errno.h>
#include <loadshare.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TIMEOUT_MS 60000
#define ITEMS 3

static struct loadshare_process *self;
static char *program;

static void check(int err)
{
	if (!err)
		return;
	fprintf(stderr, "%s: %s\n", strerrorname_np(-err), loadshare_last_error());
	exit(EXIT_FAILURE);
}

static void join(const char *index, const char *id)
{
	check(loadshare_join(NULL, index, id, &self, TIMEOUT_MS));
}

static struct loadshare_message *receive(const struct loadshare_name *from)
{
	struct loadshare_message *message;

	check(loadshare_receive(self, from, LOADSHARE_ANY_TAG, &message, LOADSHARE_FOREVER));
	return message;
}

static void await(const struct loadshare_name *name)
{
	struct loadshare_entry *entries;

	check(loadshare_find(self, name, 1, &entries, TIMEOUT_MS));
	loadshare_entries_free(entries);
}

/* pour [USER]: sends stdin to (pipe, out), and then an empty message. */
static void pour(char **words)
{
	const struct loadshare_name *to = LOADSHARE_NAME(.id = "out", .user = words[0]);
	static char bytes[100000];
	ssize_t size;
	int err;

	join("pipe", "in");
	if (!words[0])
		await(to);
	do {
		size = read(STDIN_FILENO, bytes, sizeof(bytes));
		while ((err = loadshare_send(self, to,
					     LOADSHARE_DATA(0, LOADSHARE_BYTES, bytes, size),
					     TIMEOUT_MS)) == -EHOSTDOWN &&
		       getenv("RETRY_WHILE_DOWN"))
			usleep(50000);
		check(err);
	} while (size);
	if (getenv("EXIT_WITHOUT_LEAVING"))
		_exit(EXIT_SUCCESS);
}

/* crowd COUNT USER: for each line of stdin, COUNT processes call USER's "sink" with 1 MiB each. */
static void crowd(char **words)
{
	static struct loadshare_process *members[64];
	static char bytes[1 << 20];
	struct loadshare_message *reply;
	long count = strtol(words[0], NULL, 10);

	for (int i = 0; i < count; i++)
		check(loadshare_join_unlisted(NULL, &members[i], TIMEOUT_MS));
	while (getchar() != EOF) {
		for (int i = 0; i < count; i++) {
			check(loadshare_call(members[i], LOADSHARE_NAME("sink", .user = words[1]),
					     LOADSHARE_DATA(0, LOADSHARE_BYTES, bytes,
							    sizeof(bytes)),
					     0, &reply, TIMEOUT_MS));
			loadshare_message_free(reply);
		}
	}
}

/* drain: is (pipe, out), and writes out what it is sent. The first message names the sender. */
static void drain(char **words)
{
	struct loadshare_message *first, *message;
	int err;

	join("pipe", "out");
	for (first = message = receive(NULL); message->data.count;) {
		fwrite(message->data.items, 1, message->data.count, stdout);
		fflush(stdout);
		if (message != first)
			loadshare_message_free(message);
		while ((err = loadshare_receive(self, &first->from, 0, &message,
						LOADSHARE_FOREVER)) == -EHOSTDOWN &&
		       getenv("RETRY_WHILE_DOWN")) {
			fputs("down\n", stderr);
			usleep(50000);
		}
		check(err);
	}
}

/*
 * answer INDEX [TEXT [GATE]]: prints each call, and replies with TEXT once the file GATE exists.
 * With no TEXT it dies of the call.
 */
static void answer(char **words)
{
	join(words[0], NULL);
	check(loadshare_register(self, loadshare_self(self), LOADSHARE_PUBLIC, TIMEOUT_MS));
	for (;;) {
		struct loadshare_message *call = receive(NULL);

		printf("%s %s\n", call->from.user, (const char *)call->data.items);
		fflush(stdout);
		if (!words[1])
			_exit(EXIT_FAILURE);
		while (words[2] && access(words[2], F_OK))
			usleep(1000);
		loadshare_reply(self, call,
				LOADSHARE_DATA(0, LOADSHARE_BYTES, words[1], strlen(words[1])), 0);
		loadshare_message_free(call);
	}
}

static const struct loadshare_data samples[] = {
	{ 0, LOADSHARE_BYTES, "abc", ITEMS },
	{ 1, LOADSHARE_INT16, (const int16_t[]){ 1, -2, 0x1234 }, ITEMS },
	{ 2, LOADSHARE_INT32, (const int32_t[]){ 1, -2, 0x12345678 }, ITEMS },
	{ 3, LOADSHARE_INT64, (const int64_t[]){ 1, -2, 0x123456789abcdef0 }, ITEMS },
	{ 4, LOADSHARE_FLOAT, (const float[]){ 1, -2.5F, 1e30F }, ITEMS },
	{ 5, LOADSHARE_DOUBLE, (const double[]){ 1, -2.5, 1e300 }, ITEMS },
};

/* Each end compares what came with the samples as its own machine has them. */
static void compare(struct loadshare_message *message)
{
	static const size_t sizes[] = { 1, 2, 4, 8, 4, 8 };
	const struct loadshare_data *got = &message->data, *sample = &samples[got->tag];

	printf("%s%c",
	       got->type == sample->type && got->count == ITEMS &&
			       !memcmp(got->items, sample->items, ITEMS * sizes[got->tag]) ?
		       "same" :
		       "different",
	       got->tag < 5 ? ' ' : '\n');
	loadshare_message_free(message);
}

/* show-types: answers six calls with samples, and refuses a seventh. */
static void show_types(char **words)
{
	join("types", "server");
	for (int tag = 0; tag < 6; tag++) {
		struct loadshare_message *call = receive(NULL);

		check(loadshare_reply(self, call, &samples[tag], TIMEOUT_MS));
		compare(call);
	}
	check(loadshare_refuse(self, receive(NULL), -ENOTEMPTY, NULL, TIMEOUT_MS));
}

/* ask-types: makes those calls. */
static void ask_types(char **words)
{
	const struct loadshare_name *server = LOADSHARE_NAME("types", "server");
	struct loadshare_message *reply;

	join("types", "client");
	await(server);
	for (int tag = 0; tag < 6; tag++) {
		check(loadshare_call(self, server, &samples[tag], 0, &reply, TIMEOUT_MS));
		compare(reply);
	}
	puts(strerrorname_np(-loadshare_call(self, server, NULL, 0, &reply, TIMEOUT_MS)));
}

/* tree [WORD]...: spawns a chain as long as the words, each with a stray process, and waits. */
static void tree(char **words)
{
	join("tree", NULL);
	check(loadshare_spawn(self, NULL, "stray",
			      (char *[]){ "sh", "-c", "setsid sleep 600 & echo $! >>pids; wait",
					  NULL },
			      0, NULL, TIMEOUT_MS));
	if (words[0]) {
		words[0] = "tree";
		words[-1] = program;
		check(loadshare_spawn(self, NULL, NULL, words - 1, LOADSHARE_PARALLEL, NULL,
				      TIMEOUT_MS));
	}
	loadshare_message_free(receive(NULL));
}

/* report: as a child, says who it is and what its stdin has, on stdout and to its parent. */
static void report(char **words)
{
	char input[64] = "", text[512];
	int length;

	join(NULL, NULL);
	if (!fgets(input, sizeof(input), stdin))
		input[0] = '\0';
	length = snprintf(text, sizeof(text), "%s %s of %s on %s [%s]", loadshare_self(self)->index,
			  loadshare_self(self)->id, loadshare_parent(self)->id,
			  loadshare_self(self)->node, input);
	puts(text);
	check(loadshare_send(self, loadshare_parent(self),
			     LOADSHARE_DATA(0, LOADSHARE_BYTES, text, length), TIMEOUT_MS));
}

/* logger: is its own log server, and logs each line of stdin, "STREAM TEXT". */
static void logger(char **words)
{
	char stream[64], text[64];

	join("logger", NULL);
	check(loadshare_log_serve(self, STDOUT_FILENO, TIMEOUT_MS));
	while (scanf("%63s %63s", stream, text) == 2)
		check(loadshare_log(self, stream, TIMEOUT_MS, "%s", text));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(char **words);
	} roles[] = { { "pour", pour },		  { "drain", drain },
		      { "answer", answer },	  { "show-types", show_types },
		      { "ask-types", ask_types }, { "tree", tree },
		      { "report", report },	  { "logger", logger },
		      { "crowd", crowd } };

	program = argv[0];
	/* The library must never cause this signal. */
	signal(SIGCHLD, _exit);
	if (getenv("ADOPT_ORPHANS"))
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (size_t i = 0; argc > 1 && i < sizeof(roles) / sizeof(*roles); i++) {
		if (strcmp(argv[1], roles[i].name) != 0)
			continue;
		roles[i].play(argv + 2);
		check(loadshare_leave(self, TIMEOUT_MS));
		return EXIT_SUCCESS;
	}
	return 2;
}
