// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/cluster/invitation.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/util.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>
#include <zlib.h>

#include "base/program.h"
#include "base/words.h"

#define LINE_SIZE 4096
#define LINES_MAX 1000
#define CONNECT_S 2

static bool is_usable_by_peers(const struct ifaddrs *interface, bool ipv6_too,
			       char host[INET6_ADDRSTRLEN])
{
	const struct sockaddr_in6 *ipv6 = (void *)interface->ifa_addr;
	const struct sockaddr_in *ipv4 = (void *)interface->ifa_addr;

	if (!ipv4 || (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
		return false;
	if (ipv4->sin_family == AF_INET)
		return inet_ntop(AF_INET, &ipv4->sin_addr, host, INET6_ADDRSTRLEN);
	return ipv6_too && ipv6->sin6_family == AF_INET6 &&
	       !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr) &&
	       inet_ntop(AF_INET6, &ipv6->sin6_addr, host, INET6_ADDRSTRLEN);
}

void invitation_add_own(struct invitation *invitation, const struct host_port *listen)
{
	bool ipv6_too = !strcmp(listen->host, "::");
	struct host_port own = *listen;
	struct ifaddrs *interfaces;

	if (!ipv6_too && strcmp(listen->host, "0.0.0.0") != 0) {
		invitation->addresses[invitation->count++] = own;
		return;
	}
	if (getifaddrs(&interfaces))
		return;
	for (struct ifaddrs *each = interfaces; each; each = each->ifa_next)
		if (invitation->count < INVITATION_ADDRESSES &&
		    is_usable_by_peers(each, ipv6_too, own.host))
			invitation->addresses[invitation->count++] = own;
	freeifaddrs(interfaces);
}

/* A host that is given by name counts as reachable, since lsctl cannot look names up. */
static bool takes_connection(const struct host_port *peer)
{
	struct timeval timeout = { .tv_sec = CONNECT_S };
	struct sockaddr_storage address;
	int size = sizeof(address), fd;
	char text[ADDRESS_SIZE];
	bool connected;

	address_format(text, peer->host, peer->port);
	if (evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &size))
		return true;
	fd = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	connected = !connect(fd, (struct sockaddr *)&address, size);
	close(fd);
	return connected;
}

bool invitation_keep_reachable(struct invitation *invitation)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < invitation->count; i++)
		if (takes_connection(&invitation->addresses[i]))
			invitation->addresses[kept++] = invitation->addresses[i];
	invitation->count = kept ?: invitation->count;
	return kept;
}

char *invitation_peers(const struct invitation *invitation, const char *separator)
{
	char *text = NULL;
	size_t size;
	FILE *list = must(open_memstream(&text, &size));

	for (unsigned int i = 0; i < invitation->count; i++) {
		const struct host_port *peer = &invitation->addresses[i];

		fprintf(list, strchr(peer->host, ':') ? "%s[%s]:%u" : "%s%s:%u", i ? separator : "",
			peer->host, peer->port);
	}
	fclose(list);
	return must(text);
}

static void store_invite(char text[INVITE_TEXT_SIZE], Wire__Invite invite)
{
	char *word = message_to_text(&invite.base);

	snprintf(text, INVITE_TEXT_SIZE, "%s", word);
	free(word);
}

void invitation_make(struct invitation *invitation, const struct keys *keys, Wire__Statement terms)
{
	struct key_pairs own, invited;
	Wire__Signed *message;

	if (keys->count) {
		memcpy(invitation->key, keys->key[0], KEY_SIZE);
		return;
	}
	arc4random_buf(invitation->key, KEY_SIZE);
	own = key_pairs_derive(keys->node_key);
	invited = key_pairs_derive(invitation->key);
	terms.kind = STATEMENT(INVITE);
	terms.signing_key = key_bytes(invited.signing_public);
	message = statement_sign(terms, &own);
	store_invite(invitation->invite, (Wire__Invite)WIRE(invite, .invite = message,
							    .secret = key_bytes(invitation->key)));
	wire__signed__free_unpacked(message, NULL);
}

void invitation_accept(const struct invitation *invitation, struct keys *keys)
{
	struct key_pairs own, invited;
	Wire__Signed *request;
	Wire__Invite *invite;

	*keys = (struct keys){ .count = !*invitation->invite, .has_node_key = *invitation->invite };
	if (keys->count) {
		memcpy(keys->key[0], invitation->key, KEY_SIZE);
		return;
	}
	arc4random_buf(keys->node_key, KEY_SIZE);
	own = key_pairs_derive(keys->node_key);
	invited = key_pairs_derive(invitation->key);
	invite = must(message_from_text(&wire__invite__descriptor, invitation->invite));
	request =
		statement_sign((Wire__Statement)WIRE(statement, .kind = STATEMENT(REQUEST),
						     .key = key_bytes(own.curve_public),
						     .signing_key = key_bytes(own.signing_public)),
			       &invited);
	store_invite(keys->invite,
		     (Wire__Invite)WIRE(invite, .invite = invite->invite, .request = request));
	wire__signed__free_unpacked(request, NULL);
	wire__invite__free_unpacked(invite, NULL);
}

static u32 checksum(const char *key, const char *peers)
{
	return crc32(crc32(0, (const u8 *)key, strlen(key)), (const u8 *)peers, strlen(peers));
}

char *invitation_format(const struct invitation *invitation)
{
	char key[KEY_TEXT_SIZE], *peers = invitation_peers(invitation, ","), *word;
	const char *secret = *invitation->invite ? invitation->invite : key;

	key_format(invitation->key, key);
	word = format_text(INVITATION_PREFIX "%d/%s/%s/%08x", *invitation->invite ? 2 : 1, secret,
			   peers, checksum(secret, peers));
	free(peers);
	return word;
}

/* The room that is left over is for the request that takes the secret's place. */
static bool parse_invite(const char *text, struct invitation *invitation)
{
	Wire__Invite *invite = message_from_text(&wire__invite__descriptor, text);
	Wire__Statement *terms = invite_terms(text);
	bool is_whole = terms && invite->secret.len == KEY_SIZE &&
			strlen(text) < INVITE_TEXT_SIZE - 512;

	if (is_whole) {
		memcpy(invitation->key, invite->secret.data, KEY_SIZE);
		copy_text(invitation->invite, text);
	}
	wire__statement__free_unpacked(terms, NULL);
	wire__invite__free_unpacked(invite, NULL);
	return is_whole;
}

static bool parse_fields(char *rest, bool has_invite, struct invitation *invitation)
{
	const char *key = strsep(&rest, "/"), *peers = strsep(&rest, "/");
	char word[PATH_MAX];
	struct error why;

	if (!rest || strtoul(rest, NULL, 16) != checksum(key, peers) ||
	    (has_invite ? !parse_invite(key, invitation) : key_parse(key, invitation->key, &why)))
		return false;
	for (invitation->count = 0; next_word(&peers, word); invitation->count++)
		if (invitation->count == INVITATION_ADDRESSES ||
		    !address_parse(word, &invitation->addresses[invitation->count]))
			return false;
	return invitation->count;
}

static int parse(char *rest, struct invitation *invitation, struct error *error)
{
	const char *version = strsep(&rest, "/");

	*invitation->invite = '\0';
	if (rest && !has_word("1 2", version))
		return error_set(error, EINVAL,
				 "the invitation is of a later release; upgrade this machine");
	if (!rest || !parse_fields(rest, *version == '2', invitation))
		return error_set(
			error, EINVAL,
			"the invitation is cut short or changed; copy it again, as one line");
	return 0;
}

int invitation_read(FILE *file, struct invitation *invitation, struct error *error)
{
	char line[LINE_SIZE];

	for (int i = 0; i < LINES_MAX && fgets(line, sizeof(line), file); i++) {
		char *word = strstr(line, INVITATION_PREFIX);

		if (word)
			return parse(word + strlen(INVITATION_PREFIX), invitation, error);
	}
	return error_set(
		error, EINVAL,
		"the input has no invitation; give it what 'sudo lsctl invite' prints on a member, as UTF-8 text");
}
