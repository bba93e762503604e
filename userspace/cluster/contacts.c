// SPDX-License-Identifier: GPL-2.0-or-later
#include "cluster/contacts.h"

#include <uthash.h>
#include <utlist.h>

#include "base/program.h"
#include "base/words.h"
#include "cluster/internal.h"

#define ROUND_NS NSEC_PER_SEC
#define LOOKUP_POLL_NS (10 * NSEC_PER_MSEC)
/* Seeds are tried again for ever, which joins the halves of a cluster that formed apart. */
#define LOOKUP_AGAIN_NS (30 * NSEC_PER_SEC)
#define LOOKUP_RETRY_NS (2 * NSEC_PER_SEC)
#define CONTACT_LIFE_NS (LOOKUP_AGAIN_NS + 2 * ROUND_NS)
#define BRIEF_LIFE_NS (4 * ROUND_NS)
/* For how long the result of a test connection is valid, and how many contacts are tested. */
#define TEST_VALID_NS (4 * ROUND_NS)
#define TESTS_MAX 64
/* So that no node can use up our sockets with the addresses that it claims. */
#define ADDRESSES_PER_NAME_MAX 12

struct contact {
	char address[CONTACT_SIZE];
	struct dialer *dialer;
	unsigned int greetings;
	u64 until_ns;
	/* A seed or a silent member. Other contacts need not answer, and are not tested. */
	bool is_expected;
	struct connect_test test;
	enum reach reach;
	u64 tested_ns;
	UT_hash_handle hh;
};

/* Looked up on a thread of libc's, since a slow name server must not stop our heartbeat. */
struct seed {
	struct host_port name;
	struct gaicb lookup;
	bool looking, failed;
	u64 due_ns;
	struct seed *next;
};

static bool has_too_many(const struct contacts *contacts, const char *address)
{
	size_t length = contact_address(address) - address, count = 0;

	for (const struct contact *other = contacts->table; length && other; other = other->hh.next)
		count += !strncmp(other->address, address, length);
	return count >= ADDRESSES_PER_NAME_MAX;
}

static void greet(struct contacts *contacts, struct contact *contact)
{
	if (*contact->address != '@')
		contacts->ops->greet(contacts->context, contact->dialer, contact->address,
				     contact->greetings++);
}

static struct dialer *add_until(struct contacts *contacts, const char *address, u64 until_ns,
				bool is_expected)
{
	struct contact *contact;

	if (contacts->ops->is_member(contacts->context, address))
		return NULL;
	HASH_FIND_STR(contacts->table, address, contact);
	if (!contact && has_too_many(contacts, address))
		return NULL;
	if (!contact) {
		contact = allocate(struct contact);
		copy_text(contact->address, address);
		contact->dialer = dialer_new(contacts->transport, contact_address(address));
		HASH_ADD_STR(contacts->table, address, contact);
		greet(contacts, contact);
	}
	contact->until_ns = max(contact->until_ns, until_ns);
	contact->is_expected |= is_expected;
	return contact->dialer;
}

struct dialer *contacts_add(struct contacts *contacts, const char *address, bool for_ever)
{
	return add_until(contacts, address, for_ever ? ~0ULL : clock_ns() + CONTACT_LIFE_NS,
			 for_ever);
}

void contacts_add_briefly(struct contacts *contacts, const char *address)
{
	add_until(contacts, address, clock_ns() + BRIEF_LIFE_NS, false);
}

/* They all have the empty name, which limits their number. */
struct dialer *contacts_add_silently(struct contacts *contacts, const char *address)
{
	char contact[CONTACT_SIZE];

	format_into(contact, "@%s", address);
	return add_until(contacts, contact, clock_ns() + BRIEF_LIFE_NS, false);
}

struct dialer *contacts_take(struct contacts *contacts, const char *address)
{
	struct contact *contact;
	struct dialer *dialer;

	HASH_FIND_STR(contacts->table, address, contact);
	if (!contact)
		return NULL;
	dialer = contact->dialer;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash. */
	HASH_DEL(contacts->table, contact);
	connect_test_finish(&contact->test);
	free(contact);
	return dialer;
}

void contacts_remove(struct contacts *contacts, const char *address)
{
	dialer_free(contacts_take(contacts, address));
}

static void collect_test(struct contact *contact)
{
	if (contact->test.socket && clock_ns() - contact->tested_ns >= CONNECT_TEST_NS)
		contact->reach = connect_test_finish(&contact->test);
}

static void greet_all(void *context)
{
	struct contacts *contacts = context;
	struct contact *contact, *next;

	HASH_ITER(hh, contacts->table, contact, next) {
		if (clock_ns() > contact->until_ns ||
		    contacts->ops->is_member(contacts->context, contact->address)) {
			contacts_remove(contacts, contact->address);
			continue;
		}
		collect_test(contact);
		dialer_refresh(contact->dialer);
		greet(contacts, contact);
	}
	watch_after(&contacts->round, ROUND_NS);
}

static void finish_lookup(struct contacts *contacts, struct seed *seed, int err)
{
	char host[ADDRESS_SIZE], address[ADDRESS_SIZE];

	seed->looking = false;
	seed->due_ns = clock_ns() + (err ? LOOKUP_RETRY_NS : LOOKUP_AGAIN_NS);
	if (err && !seed->failed)
		say("cannot find the peer %s: %s; still trying", seed->name.host,
		    gai_strerror(err));
	seed->failed = err;
	if (err)
		return;

	for (struct addrinfo *result = seed->lookup.ar_result; result; result = result->ai_next) {
		if (!address_numeric_host(result, host))
			continue;
		address_format(address, host, seed->name.port);
		add_until(contacts, address, clock_ns() + CONTACT_LIFE_NS, true);
	}
	freeaddrinfo(seed->lookup.ar_result);
}

static void poll_lookups(void *context)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct contacts *contacts = context;
	struct seed *seed;

	LL_FOREACH(contacts->seeds, seed) {
		struct gaicb *lookup = &seed->lookup;
		int err = 0;

		if (!seed->looking && clock_ns() >= seed->due_ns) {
			*lookup = (struct gaicb){ .ar_name = seed->name.host,
						  .ar_request = &hints };
			err = getaddrinfo_a(GAI_NOWAIT, &lookup, 1, NULL);
			seed->looking = true;
		}
		err = err ?: gai_error(lookup);
		if (seed->looking && err != EAI_INPROGRESS)
			finish_lookup(contacts, seed, err);
		watch_within(&contacts->lookups, seed->looking ? LOOKUP_POLL_NS : LOOKUP_RETRY_NS);
	}
}

bool contacts_diagnose(struct contacts *contacts,
		       void (*visit)(void *context, const char *address, enum reach reach),
		       void *context)
{
	struct contact *chosen[TESTS_MAX], *contact;
	unsigned int count = 0;
	bool is_done = true;
	struct seed *seed;

	for (contact = contacts->table; contact && count < TESTS_MAX; contact = contact->hh.next) {
		if (!contact->is_expected)
			continue;
		chosen[count++] = contact;
		collect_test(contact);
		if (!contact->tested_ns ||
		    clock_ns() - contact->tested_ns > CONNECT_TEST_NS + TEST_VALID_NS) {
			contact->tested_ns = clock_ns();
			contact->reach = REACH_SILENT;
			connect_test_start(&contact->test, contacts->transport, contact->dialer,
					   contact_address(contact->address));
		}
		is_done &= !contact->test.socket;
	}
	if (!is_done)
		return false;
	for (unsigned int i = 0; i < count; i++)
		visit(context, contact_address(chosen[i]->address), chosen[i]->reach);
	LL_FOREACH(contacts->seeds, seed)
		if (seed->failed)
			visit(context, seed->name.host, REACH_NO_SUCH_NAME);
	return true;
}

void contacts_init(struct contacts *contacts, struct event_base *loop, struct transport *transport,
		   const char *seeds, const struct contacts_ops *ops, void *context)
{
	char word[PATH_MAX];

	*contacts = (struct contacts){ .transport = transport, .ops = ops, .context = context };
	while (next_word(&seeds, word)) {
		struct seed *seed = allocate(struct seed);

		address_parse(word, &seed->name);
		LL_PREPEND(contacts->seeds, seed);
	}
	watch_timer(&contacts->round, loop, greet_all, contacts);
	watch_after(&contacts->round, ROUND_NS);
	watch_timer(&contacts->lookups, loop, poll_lookups, contacts);
	watch_soon(&contacts->lookups);
}

void contacts_exit(struct contacts *contacts)
{
	struct contact *contact, *following;
	struct seed *seed, *next;

	watch_stop(&contacts->lookups);
	watch_stop(&contacts->round);
	HASH_ITER(hh, contacts->table, contact, following)
		contacts_remove(contacts, contact->address);
	LL_FOREACH_SAFE(contacts->seeds, seed, next) {
		/* A lookup under way cannot be stopped, and will write to its seed. */
		if (seed->looking && gai_cancel(&seed->lookup) == EAI_NOTCANCELED)
			continue;
		if (seed->looking && !gai_error(&seed->lookup))
			freeaddrinfo(seed->lookup.ar_result);
		free(seed);
	}
}
