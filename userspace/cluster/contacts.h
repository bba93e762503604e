/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Addresses where a member may be: the configured seeds, addresses from gossip, and members that
 * went silent. Each is greeted once a second until it answers. Only an answer makes a member.
 *
 * Where nodes have their own keys, an address here may be NAME@ADDRESS, to say whose key to dial.
 */
#ifndef LOADSHARE_CLUSTER_CONTACTS_H
#define LOADSHARE_CLUSTER_CONTACTS_H

#include "cluster/connect_test.h"

#define CONTACT_SIZE (NODE_NAME_SIZE + ADDRESS_SIZE)

static inline const char *contact_address(const char *contact)
{
	return strchr(contact, '@') ? strchr(contact, '@') + 1 : contact;
}

struct contacts_ops {
	/* Whether a member that is up has been heard from @address. */
	bool (*is_member)(void *context, const char *address);
	/* @count is how many greetings have gone there before. */
	void (*greet)(void *context, struct dialer *dialer, const char *address,
		      unsigned int count);
};

struct contacts {
	struct transport *transport;
	const struct contacts_ops *ops;
	void *context;
	struct contact *table;
	struct seed *seeds;
	struct watch round, lookups;
};

/* @seeds is a list of words that address_parse() accepts. Every address of a name is tried. */
void contacts_init(struct contacts *contacts, struct event_base *loop, struct transport *transport,
		   const char *seeds, const struct contacts_ops *ops, void *context);
void contacts_exit(struct contacts *contacts);

/* Returns the contact's dialer, or NULL if a member is there or the name has too many. */
struct dialer *contacts_add(struct contacts *contacts, const char *address, bool for_ever);
/* Adds a contact that expires in a few seconds, unless this is called again. */
void contacts_add_briefly(struct contacts *contacts, const char *address);
/* A dialer for a reply to a node that is no member. It lasts a few seconds, and may be NULL. */
struct dialer *contacts_add_silently(struct contacts *contacts, const char *address);
/* Removes the contact, if there is one, and hands over its dialer. */
struct dialer *contacts_take(struct contacts *contacts, const char *address);
void contacts_remove(struct contacts *contacts, const char *address);

/*
 * Calls @visit for each seed and silent member that has not answered, with how far a test
 * connection got. Until all tests are done it only returns false: call it again.
 */
bool contacts_diagnose(struct contacts *contacts,
		       void (*visit)(void *context, const char *address, enum reach reach),
		       void *context);

#endif
