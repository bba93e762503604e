/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the judge's commands in netlink.c share with those of gang_netlink.c. */
#ifndef LOADSHARE_KMOD_NETLINK_H
#define LOADSHARE_KMOD_NETLINK_H
#include <net/genetlink.h>

#include "uapi/loadshare.h"

/* One message to a buffer, so the header is always at its start. */
struct sk_buff *ls_message_new(u32 port, u32 sequence, u8 command);
/* Sends @skb as the reply to @info, or with no @info as an event. Frees it if @err is set. */
int ls_message_send(struct sk_buff *skb, struct genl_info *info, int err);

/* If so, it fills in the extended ack. */
bool ls_request_lacks(struct genl_info *info, int attribute);

int ls_gang_doit(struct sk_buff *skb, struct genl_info *info);

extern const struct nla_policy ls_gang_set_policy[LOADSHARE_A_RIVALS + 1];
extern const struct nla_policy ls_gang_join_policy[LOADSHARE_A_BORN_NS + 1];
extern const struct nla_policy ls_gang_end_policy[LOADSHARE_A_GANG + 1];
extern const struct nla_policy ls_gang_clock_policy[LOADSHARE_A_OFFSET_NS + 1];

#endif
