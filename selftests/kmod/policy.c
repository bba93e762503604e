// SPDX-License-Identifier: GPL-2.0-or-later
/* Malformed requests are refused, with an extended ack that points at the fault. */
#include "gang.h"

/* A request for @command that is valid as it stands. */
static struct nl_msg *valid_request(int command)
{
	struct nl_msg *request;

	if (command == LOADSHARE_CMD_SAMPLE)
		return sample_request((struct sample){});
	if (command == LOADSHARE_CMD_GANG_SET)
		return spec_request((struct gang_spec){});
	/* Of a gang that does not exist. */
	if (command == LOADSHARE_CMD_GANG_JOIN)
		return join_request(GANG + 1, getpid());
	if (command == LOADSHARE_CMD_GANG_END)
		return gang_request(command, GANG);
	if (command == LOADSHARE_CMD_GANG_CLOCK)
		return clock_request(0);
	request = new_request(command);
	if (command == LOADSHARE_CMD_ADMIT)
		nla_put_u32(request, LOADSHARE_A_CPUS, 1);
	if (command == LOADSHARE_CMD_START || command == LOADSHARE_CMD_RELEASE)
		nla_put_u64(request, LOADSHARE_A_TOKEN, 1);
	if (command == LOADSHARE_CMD_SET) {
		nla_put_string(request, LOADSHARE_A_NAME, "rule");
		nla_put_string(request, LOADSHARE_A_TEXT, "idle");
	}
	return request;
}

static void expect_bad_attribute(struct __test_metadata *_metadata, struct message reply, int error,
				 int type)
{
	EXPECT_EQ(error, reply.error)
	{
		TH_LOG("for attribute %d: %s", type, reply.why);
	}
	EXPECT_EQ(type, reply.bad_attribute);
	EXPECT_STRNE("", reply.why);
}

TEST_F(module, unknown_attributes)
{
	/* One from the future, and one that only replies have. */
	static const int types[] = { LOADSHARE_A_MAX + 1, LOADSHARE_A_STATE };
	int err;

	for (int command = LOADSHARE_CMD_GET_STATE; command <= LOADSHARE_CMD_GANG_CLOCK;
	     command++) {
		if (command == LOADSHARE_CMD_STATE_CHANGED ||
		    command == LOADSHARE_CMD_SETTING_CHANGED)
			continue;
		/* The token, and the gang to join, do not exist. */
		err = transact(self->agent, valid_request(command)).error;
		EXPECT_TRUE(!err || err == -ENOENT);
		for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
			struct nl_msg *request = valid_request(command);

			nla_put_u32(request, types[i], 0);
			expect_bad_attribute(_metadata, transact(self->agent, request), -EINVAL,
					     types[i]);
		}
	}
}

TEST_F(module, bad_sizes_and_ranges)
{
	static const struct {
		int command, type, size, error;
		uint64_t value;
	} cases[] = {
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_CPUS, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_CPUS, 4, -ERANGE, LOADSHARE_CPUS_MAX + 1 },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_JOBS, 4, -ERANGE, UINT32_MAX },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_SPAN_NS, 4, -EINVAL, 1 },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_LOAD, 0, -EINVAL, 0 },
		{ LOADSHARE_CMD_ADMIT, LOADSHARE_A_CPUS, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_ADMIT, LOADSHARE_A_CPUS, 8, -EINVAL, 1 },
		{ LOADSHARE_CMD_ADMIT, LOADSHARE_A_FORCE, 4, -ERANGE, 1 },
		{ LOADSHARE_CMD_START, LOADSHARE_A_TOKEN, 4, -EINVAL, 1 },
		{ LOADSHARE_CMD_SET, LOADSHARE_A_AUTHORITY, 4, -ERANGE, 3 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_GANG, 4, -EINVAL, 1 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_CYCLE_MS, 4, -ERANGE, 4 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_CYCLE_MS, 4, -ERANGE, 1001 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_SHARE, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_SHARE, 4, -ERANGE, 91 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_PRIORITY, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_PRIORITY, 4, -ERANGE, 11 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_LEASE_MS, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_LEASE_MS, 4, -ERANGE, 30001 },
		{ LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_PID, 4, -ERANGE, 0 },
		{ LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_PID, 4, -ERANGE, UINT32_MAX },
		{ LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_BORN_NS, 4, -EINVAL, 1 },
		{ LOADSHARE_CMD_GANG_CLOCK, LOADSHARE_A_OFFSET_NS, 4, -EINVAL, 1 },
		/* No NUL */
		{ LOADSHARE_CMD_SET, LOADSHARE_A_TEXT, 4, -EINVAL, 0x31313131 },
	};
	struct message before = get_settings(self->agent);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct nl_msg *request = valid_request(cases[i].command);

		nla_put(request, cases[i].type, cases[i].size, &cases[i].value);
		expect_bad_attribute(_metadata, transact(self->agent, request), cases[i].error,
				     cases[i].type);
	}
	EXPECT_TRUE(settings_are(self->agent, &before));
	EXPECT_EQ(ABSENT, get_state(self->agent).load[LOADSHARE_D_JOBS]);
}

TEST_F(module, bad_descriptors)
{
	static const struct {
		int type, error;
		uint64_t value;
	} cases[] = {
		{ LOADSHARE_D_PAD, -EINVAL, 1 },
		{ LOADSHARE_D_JOBS, -EINVAL, 1 },
		{ LOADSHARE_D_MAX + 1, -EINVAL, 1 },
		{ LOADSHARE_D_RUNQUEUE, -ERANGE, LOADSHARE_VALUE_MAX + 1 },
		{ LOADSHARE_D_IDLE, -ERANGE, UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct nl_msg *request = valid_request(LOADSHARE_CMD_SAMPLE);
		struct nlattr *nest = nla_nest_start(request, LOADSHARE_A_LOAD | NLA_F_NESTED);

		nla_put_u64(request, cases[i].type, cases[i].value);
		nla_nest_end(request, nest);
		expect_bad_attribute(_metadata, transact(self->agent, request), cases[i].error,
				     cases[i].type);
	}
}

static void expect_needed(struct __test_metadata *_metadata, struct nl_sock *sock,
			  struct nlmsghdr *valid, int type)
{
	struct nl_msg *request = new_request(genlmsg_hdr(valid)->cmd);
	struct nlattr *attribute;
	struct message reply;
	int remaining;

	nla_for_each_attr(attribute, nlmsg_attrdata(valid, GENL_HDRLEN),
			  nlmsg_attrlen(valid, GENL_HDRLEN), remaining)
		if (nla_type(attribute) != type)
			nlmsg_append(request, attribute, attribute->nla_len, NLA_ALIGNTO);
	reply = transact(sock, request);
	EXPECT_EQ(-EINVAL, reply.error);
	EXPECT_EQ(type, reply.missing);
	EXPECT_STREQ("a required attribute is missing", reply.why);
}

TEST_F(module, missing_attributes)
{
	static const int cases[][2] = {
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_CPUS },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_JOBS },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_SPAN_NS },
		{ LOADSHARE_CMD_SAMPLE, LOADSHARE_A_LOAD },
		{ LOADSHARE_CMD_ADMIT, LOADSHARE_A_CPUS },
		{ LOADSHARE_CMD_START, LOADSHARE_A_TOKEN },
		{ LOADSHARE_CMD_RELEASE, LOADSHARE_A_TOKEN },
		{ LOADSHARE_CMD_SET, LOADSHARE_A_NAME },
		{ LOADSHARE_CMD_SET, LOADSHARE_A_TEXT },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_GANG },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_CYCLE_MS },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_SHARE },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_PRIORITY },
		{ LOADSHARE_CMD_GANG_SET, LOADSHARE_A_LEASE_MS },
		{ LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_GANG },
		{ LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_PID },
		{ LOADSHARE_CMD_GANG_END, LOADSHARE_A_GANG },
		{ LOADSHARE_CMD_GANG_CLOCK, LOADSHARE_A_OFFSET_NS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct nl_msg *valid = valid_request(cases[i][0]);

		expect_needed(_metadata, self->agent, nlmsg_hdr(valid), cases[i][1]);
		nlmsg_free(valid);
	}
}

TEST_F(module, events_are_not_requests)
{
	EXPECT_EQ(-EOPNOTSUPP, transact(self->agent, new_request(LOADSHARE_CMD_UNSPEC)).error);
	EXPECT_EQ(-EOPNOTSUPP,
		  transact(self->agent, new_request(LOADSHARE_CMD_STATE_CHANGED)).error);
}

TEST_F(module, errors_are_put_in_words)
{
	struct message reply = set(self->agent, "threshold/nonsense", "1", ABSENT);

	expect_bad_attribute(_metadata, reply, -ENOENT, LOADSHARE_A_NAME);
	EXPECT_STREQ("no such setting", reply.why);

	reply = set(self->agent, "hysteresis", "101", ABSENT);
	expect_bad_attribute(_metadata, reply, -EINVAL, LOADSHARE_A_TEXT);
	EXPECT_STREQ("expected a percentage from 0 to 100", reply.why);

	reply = set(self->agent, "rule", "any", ABSENT);
	EXPECT_STREQ("expected one descriptor, 'any D1 D2...', 'all D1 D2...', 'sum' or 'auto'",
		     reply.why);

	reply = release(self->agent, 0);
	expect_bad_attribute(_metadata, reply, -ENOENT, LOADSHARE_A_TOKEN);
	EXPECT_STREQ("no reservation has this token", reply.why);
}

TEST_HARNESS_MAIN
