// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/module.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "base/program.h"

/* In module->err, until the kernel has answered. */
#define PENDING 1

static void read_report(struct ls_report *report, struct nlattr **attributes)
{
	struct nlattr *value;
	int remaining;

	*report = (struct ls_report){
		.state = nla_get_u32(attributes[LOADSHARE_A_STATE]),
		.cpus = nla_get_u32(attributes[LOADSHARE_A_CPUS]),
		.reserved = nla_get_u32(attributes[LOADSHARE_A_RESERVED]),
	};
	nla_for_each_nested(value, attributes[LOADSHARE_A_LOAD], remaining) {
		int d = nla_type(value);

		/* A newer module may know more descriptors. */
		if (d == LOADSHARE_D_PAD || d > LOADSHARE_D_MAX)
			continue;
		report->load.value[d] = nla_get_u64(value);
		report->load.measured |= BIT(d);
	}
}

static void read_settings(struct module *module, struct nlmsghdr *header)
{
	struct nlattr *nest, *fields[LOADSHARE_A_MAX + 1];
	struct genlmsghdr *body = genlmsg_hdr(header);
	int remaining, setting;

	nla_for_each_attr(nest, genlmsg_attrdata(body, 0), genlmsg_attrlen(body, 0), remaining) {
		if (nla_type(nest) != LOADSHARE_A_SETTING ||
		    nla_parse_nested(fields, LOADSHARE_A_MAX, nest, NULL))
			continue;
		setting = ls_setting_find(nla_get_string(fields[LOADSHARE_A_NAME]));
		if (setting > LS_THRESHOLD(0) && setting <= LS_THRESHOLD(LOADSHARE_D_MAX))
			module->descriptors |= BIT(setting - LS_THRESHOLD(0));
		if (setting >= 0 && !module->is_probing)
			module->ops->setting_changed(module->context, setting,
						     nla_get_string(fields[LOADSHARE_A_TEXT]),
						     nla_get_u32(fields[LOADSHARE_A_AUTHORITY]));
	}
}

/* Not only the kernel can write to a netlink socket. */
static int drop_unless_from_kernel(struct nl_msg *message, void *context)
{
	return nlmsg_get_src(message)->nl_pid == 0 ? NL_OK : NL_SKIP;
}

static int reply_receive(struct nl_msg *message, void *context)
{
	struct nlattr *attributes[LOADSHARE_A_MAX + 1];
	struct module *module = context;

	if (genlmsg_parse(nlmsg_hdr(message), 0, attributes, LOADSHARE_A_MAX, NULL))
		return NL_SKIP;
	if (attributes[LOADSHARE_A_STATE])
		read_report(&module->report, attributes);
	if (attributes[LOADSHARE_A_GRADE])
		module->admission = (struct ls_admission){
			.grade = nla_get_u32(attributes[LOADSHARE_A_GRADE]),
			.token = nla_get_u64(attributes[LOADSHARE_A_TOKEN]),
		};
	if (attributes[LOADSHARE_A_TASKS])
		module->gang = (struct gang_report){
			.tasks = nla_get_u32(attributes[LOADSHARE_A_TASKS]),
			.missed = nla_get_u32(attributes[LOADSHARE_A_MISSED]),
			.windows = nla_get_u64(attributes[LOADSHARE_A_WINDOWS]),
		};
	read_settings(module, nlmsg_hdr(message));
	return NL_OK;
}

static int ack_receive(struct nl_msg *message, void *context)
{
	struct module *module = context;

	module->err = 0;
	return NL_STOP;
}

/* With NETLINK_CAP_ACK, the extended ack follows the error directly. */
static int error_receive(struct sockaddr_nl *sender, struct nlmsgerr *error, void *context)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	struct nlattr *text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct module *module = context;

	module->err = error_set(&module->error, -error->error, "%s",
				text ? nla_get_string(text) : strerror(-error->error));
	return NL_STOP;
}

static struct nl_msg *request_new(const struct module *module, enum loadshare_command command)
{
	struct nl_msg *request = must(nlmsg_alloc());

	/* The message has a page of room, so neither this nor any nla_put() in this file fails. */
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, module->family, 0, 0, command,
		    LOADSHARE_GENL_VERSION);
	return request;
}

/* A request that begins with one u64 attribute. */
static struct nl_msg *request_with(const struct module *module, enum loadshare_command command,
				   enum loadshare_attribute attribute, u64 value)
{
	struct nl_msg *request = request_new(module, command);

	nla_put_u64(request, attribute, value);
	return request;
}

static int request_send(struct module *module, struct nl_msg *request)
{
	int err = nl_send_auto(module->requests, request);

	nlmsg_free(request);
	/* A reply and its ack are separate messages. */
	for (module->err = PENDING; err >= 0 && module->err == PENDING;)
		err = nl_recvmsgs_default(module->requests);
	if (module->err == PENDING)
		return error_set(&module->error, EIO, "%s", nl_geterror(err));
	return module->err;
}

int module_get_state(struct module *module)
{
	return request_send(module, request_new(module, LOADSHARE_CMD_GET_STATE));
}

int module_get_settings(struct module *module)
{
	return request_send(module, request_new(module, LOADSHARE_CMD_GET_SETTINGS));
}

int module_sample(struct module *module, const struct ls_sample *sample)
{
	struct nl_msg *request = request_new(module, LOADSHARE_CMD_SAMPLE);
	struct nlattr *load;

	nla_put_u32(request, LOADSHARE_A_CPUS, sample->cpus);
	nla_put_u32(request, LOADSHARE_A_JOBS, sample->jobs);
	nla_put_u64(request, LOADSHARE_A_SPAN_NS, sample->span_ns);
	if (sample->reclaiming && module_has_pressures(module))
		nla_put_flag(request, LOADSHARE_A_RECLAIMING);
	load = nla_nest_start(request, LOADSHARE_A_LOAD | NLA_F_NESTED);
	for_each_descriptor(d)
		if (sample->load.measured & module->descriptors & BIT(d))
			nla_put_u64(request, (int)d, sample->load.value[d]);
	nla_nest_end(request, load);
	return request_send(module, request);
}

int module_admit(struct module *module, u32 cpus, bool force)
{
	struct nl_msg *request = request_new(module, LOADSHARE_CMD_ADMIT);

	nla_put_u32(request, LOADSHARE_A_CPUS, cpus);
	if (force)
		nla_put_flag(request, LOADSHARE_A_FORCE);
	return request_send(module, request);
}

int module_use_token(struct module *module, enum loadshare_command command, u64 token)
{
	return request_send(module, request_with(module, command, LOADSHARE_A_TOKEN, token));
}

int module_set(struct module *module, unsigned int setting, const char *text,
	       enum loadshare_authority authority)
{
	struct nl_msg *request = request_new(module, LOADSHARE_CMD_SET);
	char name[LOADSHARE_TEXT_SIZE];

	ls_setting_name(setting, name);
	nla_put_string(request, LOADSHARE_A_NAME, name);
	nla_put_string(request, LOADSHARE_A_TEXT, text);
	nla_put_u32(request, LOADSHARE_A_AUTHORITY, authority);
	return request_send(module, request);
}

int module_gang_set(struct module *module, const Wire__GangSpec *spec, u32 share, u32 lease_ms,
		    bool in_idle_cgroup)
{
	struct nl_msg *request = request_with(module, LOADSHARE_CMD_GANG_SET, LOADSHARE_A_GANG,
					      spec->gang);
	struct nlattr *rivals, *rival;

	nla_put_u32(request, LOADSHARE_A_CYCLE_MS, spec->cycle_ms);
	nla_put_u32(request, LOADSHARE_A_SHARE, share);
	nla_put_u32(request, LOADSHARE_A_PRIORITY, spec->priority);
	nla_put_u32(request, LOADSHARE_A_LEASE_MS, lease_ms);
	if (in_idle_cgroup)
		nla_put_flag(request, LOADSHARE_A_IDLE_CGROUP);
	else
		module->loose_gangs_until_ns = clock_ns() + lease_ms * NSEC_PER_MSEC;
	rivals = nla_nest_start(request, LOADSHARE_A_RIVALS | NLA_F_NESTED);
	for (size_t i = 0; i < spec->n_rivals; i++) {
		rival = nla_nest_start(request, (int)(i + 1) | NLA_F_NESTED);
		nla_put_u64(request, LOADSHARE_A_GANG, spec->rivals[i]->gang);
		nla_put_u32(request, LOADSHARE_A_PRIORITY, spec->rivals[i]->priority);
		nla_nest_end(request, rival);
	}
	nla_nest_end(request, rivals);
	return request_send(module, request);
}

int module_gang_join(struct module *module, u64 gang, pid_t pid, uid_t uid, u64 born_ns)
{
	struct nl_msg *request = request_with(module, LOADSHARE_CMD_GANG_JOIN, LOADSHARE_A_GANG,
					      gang);

	nla_put_s32(request, LOADSHARE_A_PID, pid);
	if (uid != (uid_t)-1)
		nla_put_u32(request, LOADSHARE_A_UID, uid);
	nla_put_u64(request, LOADSHARE_A_BORN_NS, born_ns);
	return request_send(module, request);
}

int module_gang_end(struct module *module, u64 gang)
{
	return request_send(module,
			    request_with(module, LOADSHARE_CMD_GANG_END, LOADSHARE_A_GANG, gang));
}

int module_gang_clock(struct module *module, u64 offset_ns)
{
	return request_send(module, request_with(module, LOADSHARE_CMD_GANG_CLOCK,
						 LOADSHARE_A_OFFSET_NS, offset_ns));
}

static int event_receive(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct module *module = context;
	struct nlattr *family;

	if (header->nlmsg_type == GENL_ID_CTRL) {
		family = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
		if (family && !nla_strcmp(family, LOADSHARE_GENL_NAME))
			module->ops->reset(module->context);
	} else if (genlmsg_hdr(header)->cmd == LOADSHARE_CMD_STATE_CHANGED) {
		module->ops->state_changed(module->context);
	} else {
		read_settings(module, header);
	}
	return NL_OK;
}

static void read_events(void *context)
{
	struct module *module = context;

	/* This is how libnl says ENOBUFS. */
	if (nl_recvmsgs_default(module->events) == -NLE_NOMEM)
		module->ops->reset(module->context);
}

static int join_group(struct module *module, const char *family, const char *group)
{
	int id = genl_ctrl_resolve_grp(module->requests, family, group);
	int err = id < 0 ? id : nl_socket_add_membership(module->events, id);

	return err ? error_set(&module->error, EIO, "%s", nl_geterror(err)) : 0;
}

int module_find(struct module *module)
{
	int err;

	module->family = genl_ctrl_resolve(module->requests, LOADSHARE_GENL_NAME);
	if (module->family < 0)
		return error_set(&module->error, ENOENT, "it is not loaded");
	module->descriptors = 0;
	module->is_probing = true;
	err = module_get_settings(module);
	module->is_probing = false;
	return err;
}

int module_subscribe(struct module *module)
{
	return join_group(module, LOADSHARE_GENL_NAME, LOADSHARE_GENL_GROUP);
}

static struct nl_sock *socket_new(struct module *module, nl_recvmsg_msg_cb_t receive)
{
	struct nl_sock *socket = must(nl_socket_alloc());

	nl_socket_modify_cb(socket, NL_CB_MSG_IN, NL_CB_CUSTOM, drop_unless_from_kernel, NULL);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, receive, module);
	nl_socket_modify_cb(socket, NL_CB_ACK, NL_CB_CUSTOM, ack_receive, module);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, error_receive, module);
	return socket;
}

int module_init(struct module *module, struct event_base *loop, const struct module_ops *ops,
		void *context)
{
	int err, fd, on = 1;

	*module = (struct module){ .ops = ops, .context = context };
	module->requests = socket_new(module, reply_receive);
	module->events = socket_new(module, event_receive);
	nl_socket_disable_seq_check(module->events);
	err = genl_connect(module->requests) ?: genl_connect(module->events);
	err = err ?: nl_socket_set_nonblocking(module->events);
	if (err)
		return error_set(&module->error, EIO, "no netlink: %s", nl_geterror(err));

	fd = nl_socket_get_fd(module->requests);
	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	/* libnl's own size holds too few events for a full set of settings. */
	nl_socket_set_buffer_size(module->events, 1 << 20, 0);
	watch_fd(&module->readable, loop, nl_socket_get_fd(module->events), EV_READ, read_events,
		 module);
	watch_start(&module->readable);
	return join_group(module, "nlctrl", "notify");
}

void module_exit(struct module *module)
{
	watch_stop(&module->readable);
	nl_socket_free(module->events);
	nl_socket_free(module->requests);
}
