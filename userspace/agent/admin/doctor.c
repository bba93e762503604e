// SPDX-License-Identifier: GPL-2.0-or-later
/* What one node finds when it examines itself for "lsctl doctor", with a cure for each problem. */
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/admin/admin.h"
#include "agent/gang/cgroup.h"
#include "base/finding.h"
#include "store/identity.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define OLDEST_KERNEL "6.1"
/* The package loadshare-dkms leaves a log here for each kernel that the module fails to build on.
 */
#define FAILED_BUILDS "/var/lib/loadshare-dkms"
#define START_AS_ROOT "start the agent as root, as with 'sudo systemctl start loadshare'"

static bool file_mentions(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char line[128];
	bool found = file && fgets(line, sizeof(line), file) && strstr(line, text);

	if (file)
		fclose(file);
	return found;
}

/* Distributions' kernels lock themselves down when they find that Secure Boot is on. */
static bool modules_need_signing(void)
{
	return file_mentions("/sys/kernel/security/lockdown", "[integrity]") ||
	       file_mentions("/sys/kernel/security/lockdown", "[confidentiality]") ||
	       file_mentions("/sys/module/module/parameters/sig_enforce", "Y");
}

static bool is_too_old(const char *kernel)
{
	return strverscmp(kernel, OLDEST_KERNEL) < 0;
}

static json_t *check_module(const struct local_node *local, const char *kernel)
{
	const struct load_backend *backend = &local->load->backend;
	bool is_loaded = !access("/sys/kernel/loadshare", F_OK);
	char log[PATH_MAX];

	if (backend->in_module)
		return finding_ok("module", "in use");
	if (!local->config->use_module)
		return finding_skipped("module", "load.module is no");
	if (is_loaded)
		return finding_problem(
			"module",
			local->owner ? START_AS_ROOT :
				       "set load.module = no for all agents on the machine but one",
			"loaded but not in use, so there are no gangs: %s", backend->why_not);
	if (is_too_old(kernel))
		return finding_problem(
			"module", "boot a newer kernel; or set load.module = no",
			"needs Linux " OLDEST_KERNEL
			" or later, and this is %s; the agent works without it, but there are no gangs",
			kernel);
	format_into(log, FAILED_BUILDS "/%s.log", kernel);
	if (!access(log, F_OK))
		return finding_problem(
			"module",
			"see why in " FAILED_BUILDS
			", and upgrade loadshare-dkms or boot another kernel; or set load.module = no",
			"does not build on Linux %s; the agent works without it, but there are no gangs",
			kernel);
	if (modules_need_signing())
		return finding_problem(
			"module",
			"enrol DKMS's key with 'sudo mokutil --import /var/lib/dkms/mok.pub' and reboot; or set load.module = no",
			"not loaded, so there are no gangs; the kernel takes only signed modules, as under Secure Boot");
	return finding_problem(
		"module",
		"install loadshare-dkms and the running kernel's headers, and run 'sudo modprobe loadshare'; or set load.module = no",
		"not loaded, so there are no gangs");
}

static json_t *check_bpf(const struct local_node *local, const char *kernel)
{
	if (local->load->meter.telemetry)
		return finding_ok("bpf", "measures the load");
	if (local->config->source == SOURCE_PROC)
		return finding_skipped("bpf", "load.source is proc");
	if (access(KERNEL_BTF, F_OK))
		return finding_problem(
			"bpf",
			"boot a kernel with CONFIG_DEBUG_INFO_BTF; or set load.source = proc",
			"the kernel has no BTF, so the load is read from /proc");
	if (local->owner)
		return finding_problem(
			"bpf", START_AS_ROOT "; or set load.source = proc",
			"the agent lacks the privileges, so the load is read from /proc");
	if (is_too_old(kernel))
		return finding_problem(
			"bpf", "boot Linux " OLDEST_KERNEL " or later; or set load.source = proc",
			"Linux %s refused the programs, so the load is read from /proc", kernel);
	return finding_problem(
		"bpf",
		"give a container CAP_BPF and CAP_PERFMON, or see why with LOADSHARE_DEBUG_BPF=1; or set load.source = proc",
		"the kernel refused the programs, so the load is read from /proc");
}

static json_t *check_cgroups(const struct local_node *local)
{
	const char *loss = "so jobs have no limits and guests do not yield";

	if (local->info->use_cgroups)
		return finding_ok(
			"cgroups", "each job has its own%s",
			cgroups_have_idle_guests() ?
				"" :
				"; guests have only the lowest weight, as an idle cgroup needs Linux 5.15");
	if (local->config->role == ROLE_CLIENT)
		return finding_skipped("cgroups", "a client takes no jobs");
	if (!local->config->use_cgroups)
		return finding_skipped("cgroups", "jobs.cgroups is no");
	if (access("/sys/fs/cgroup/cgroup.controllers", F_OK))
		return finding_problem(
			"cgroups",
			"boot with systemd.unified_cgroup_hierarchy=1; or set jobs.cgroups = no",
			"/sys/fs/cgroup is not cgroup v2, %s", loss);
	if (local->owner)
		return finding_problem("cgroups", START_AS_ROOT "; or set jobs.cgroups = no",
				       "the agent cannot make any, %s", loss);
	return finding_problem("cgroups",
			       "let the launcher write to /sys/fs/cgroup; or set jobs.cgroups = no",
			       "%s, %s", local->info->why_no_cgroups.text, loss);
}

static json_t *explain_no_confinement(const struct local_node *local)
{
	const struct gpu_pool *pool = &local->gpus;
	const char *loss = "so a job can open the GPUs of others";

	if (pool->unmatched)
		return finding_problem(
			"gpus",
			"list whole cards by UUID in jobs.gpus; or set jobs.confine_gpus = no",
			"it is not known which card '%s' is, %s", pool->unmatched->name, loss);
	if (!local->info->use_cgroups)
		return finding_problem("gpus", "give jobs cgroups; or set jobs.confine_gpus = no",
				       "jobs have no cgroups, %s", loss);
	return finding_problem(
		"gpus",
		"boot a kernel with CONFIG_CGROUP_BPF, and give a container CAP_SYS_ADMIN; or set jobs.confine_gpus = no",
		"%s, %s", pool->devices->why_no_denial.text, loss);
}

static json_t *check_gpus_for_jobs(const struct local_node *local)
{
	const struct gpu_kind *kind = &local->cluster->self->profile.gpu;
	const struct gpu_pool *pool = &local->gpus;

	if (local->config->role == ROLE_CLIENT)
		return finding_skipped("gpus", "a client takes no jobs");
	if (config_has_no_gpus(local->config))
		return finding_skipped("gpus", "jobs.gpus is " NO_GPUS);
	if (pool->devices->timed_out)
		return finding_problem(
			"gpus",
			"see that the driver works, run nvidia-persistenced if it is only slow, and restart the agent; or set jobs.gpus = " NO_GPUS,
			"a driver or nvidia-smi did not answer in time, so GPUs or their memory may be missing");
	if (!pool->count)
		return finding_skipped("gpus", "none was found when the agent started");
	if (local->config->confine_gpus && !pool->confines)
		return explain_no_confinement(local);
	return finding_ok("gpus", "%u for jobs (%s); %s", pool->count,
			  *kind->model ? kind->model : "model unknown",
			  pool->confines ? "a job can open only its own" :
					   "jobs.confine_gpus is no, so a job can open any");
}

static json_t *check_memory(const struct local_node *local)
{
	const struct node_status *status = &local->load->status;
	const u64 *value = status->load.value;
	bool sees_stalls = meter_descriptors(&local->load->meter) & LS_PRESSURES;
	char stalls[64] = "";

	if (local->config->role == ROLE_CLIENT)
		return finding_skipped("memory", "a client takes no jobs");
	if (!status->lacks_memory)
		return finding_ok("memory", "does not keep jobs away%s",
				  sees_stalls ? "" :
						"; stalls are not seen without /proc/pressure");
	if (sees_stalls)
		format_into(stalls, ", and tasks wait for it %llu%% of the time",
			    value[LOADSHARE_D_MEMORY_PRESSURE] / LOADSHARE_UNIT);
	return finding_problem(
		"memory",
		"end what uses it; or change load.threshold.free_memory or load.threshold.memory_pressure",
		"short, so the node takes no jobs: %llu MiB is available%s",
		value[LOADSHARE_D_FREE_MEMORY] / LOADSHARE_UNIT, stalls);
}

static bool has_name_of_original(const struct local_node *local)
{
	char *original = journal_fact(local->journal, ORIGINAL_FACT);
	bool is_same = original && !strcmp(original, local->config->name);

	free(original);
	return is_same;
}

static json_t *check_journal(const struct local_node *local)
{
	struct journal *journal = local->journal;
	char *damage = journal_damage(journal), text[TEXT_SIZE];
	struct error why;

	if (damage) {
		format_into(text, "it was %s", damage);
		free(damage);
		return finding_problem(
			"journal",
			"check the disk, have users check their jobs, and then remove that directory",
			"%s", text);
	}
	if (journal_check_room(journal, &why))
		return finding_problem("journal", "check node.state_dir and its disk", "%s",
				       why.text);
	if (!identity_describe_copy(journal, local->config->state_dir, text))
		return finding_ok("journal", "keeps detached jobs");
	if (has_name_of_original(local))
		return finding_problem("journal", "if this is a clone, give it another node.name",
				       "%s", text);
	return finding_ok("journal", "%s", text);
}

static json_t *check_user(const struct local_node *local, const char *user,
			  const struct user_rights *rights)
{
	struct error why;

	if (local->config->role == ROLE_CLIENT)
		return finding_skipped("user", "a client takes no jobs");
	if (!rights->has_account)
		return finding_problem(
			"user", "create one of that name, with the same uid if files are shared",
			"there is no account %s", user);
	if (local->owner && rights->account.uid != local->owner)
		return finding_problem("user", START_AS_ROOT,
				       "the agent serves only the user who started it, and not %s",
				       user);
	if (!rights->account.uid && !local->config->allow_root)
		return finding_skipped("user", "root runs no jobs; name another with --user");
	if (!local->owner && user_rights_check(user, rights, local->config, &why))
		return finding_problem("user", "change the account, or the [jobs] settings", "%s",
				       why.text);
	return finding_ok("user", "%s may run jobs", user);
}

static bool may_run_jobs(const struct local_node *local, const struct request *request)
{
	json_t *finding = check_user(local, request->user, &request->rights);
	bool may = !strcmp(text_at(finding, "status"), "ok");

	json_decref(finding);
	return may;
}

struct peers {
	const struct cluster *cluster;
	json_t *findings;
};

static bool has_peers_with_keys(const struct cluster *cluster)
{
	for (unsigned int i = 1; cluster_has_node_keys(cluster) && i < cluster->member_count; i++)
		if (cluster->members[i]->up)
			return true;
	return false;
}

static void report_peer(void *context, const char *address, enum reach reach)
{
	static const struct {
		const char *check, *text, *remedy;
	} problems[] = {
		[REACH_NO_SUCH_NAME] = { "peers", "is a name that does not resolve",
					 "correct cluster.peers, or add it to DNS or /etc/hosts" },
		[REACH_SILENT] = { "peers", "is unreachable: nothing answers",
				   "see that the machine is on, and that no firewall drops the port" },
		[REACH_REFUSED] = { "peers", "is unreachable: the connection fails",
				    "start the agent there, and check its cluster.listen and firewall" },
		[REACH_CONNECTED] = { "peers", "takes a connection but says nothing",
				      "see that it is an agent's port, and restart that agent" },
		[REACH_KEY_REFUSED] = { "key",
					"has another cluster key, has revoked this node, or is no agent",
					"run 'sudo lsctl invite' on a member, and 'sudo lsctl join --force' on the node that is wrong" },
		[REACH_KEY_TAKEN] = { "peers", "has our key, but does not call back",
				      "open our own port in the firewall; if it is open, run 'lsctl doctor' there" },
	};
	struct peers *peers = context;
	const struct peer_error *peer_error = cluster_peer_error(peers->cluster);
	const char *name = NULL;

	for (unsigned int i = 1; i < peers->cluster->member_count; i++) {
		const struct member *member = peers->cluster->members[i];

		if (!member_is_listed(member) || !hosts_have_address(member, address))
			continue;
		/* The member answers through a gateway, or at another of its addresses. */
		if (member->up)
			return;
		name = member->name;
	}
	/* It has answered, and said why it does not admit us. */
	if (reach == REACH_KEY_TAKEN && !name && peer_error && !strcmp(peer_error->topic, "key"))
		return;
	/* A seed is tried with one node's key after another, so a refusal of one proves nothing. */
	if (reach == REACH_KEY_REFUSED && !name && has_peers_with_keys(peers->cluster))
		return;
	json_array_append_new(peers->findings,
			      finding_problem(problems[reach].check, problems[reach].remedy,
					      "%s%s%s %s", name ?: "", name ? " at " : "", address,
					      problems[reach].text));
}

/* False while some address is still being tried. */
static bool check_peers(struct cluster *cluster, json_t *findings)
{
	const struct peer_error *peer_error = cluster_peer_error(cluster);
	size_t before = json_array_size(findings);
	const char *summary = "all answer";

	if (!cluster->transport) {
		json_array_append_new(
			findings,
			finding_skipped("peers",
					"it is a cluster of one; see 'lsctl init --help'"));
		return true;
	}
	if (!contacts_diagnose(&cluster->contacts, report_peer,
			       &(struct peers){ .cluster = cluster, .findings = findings }))
		return false;
	if (peer_error)
		json_array_append_new(findings,
				      finding_problem(peer_error->topic, peer_error->remedy, "%s",
						      peer_error->what.text));
	if (cluster->member_count == 1)
		summary = "none has joined; if one has tried, run 'lsctl doctor' there";
	if (json_array_size(findings) == before)
		json_array_append_new(findings, finding_ok("peers", "%s", summary));
	return true;
}

/* NULL if there is nothing to say. */
static json_t *check_trust(const struct cluster *cluster)
{
	const struct member *self = cluster->self;

	if (!cluster->transport || self->profile.role == ROLE_SERVER || member_is_limited(self))
		return NULL;
	return finding_warning(
		"trust",
		cluster_has_node_keys(cluster) ?
			"revoke it, and have it join again with an invitation from 'sudo lsctl invite --user OWNER'" :
			"run 'sudo lsctl rekey --node-keys', and then 'lsctl doctor' again",
		"a %s is fully trusted, so root on it can act as any user on every node",
		role_name(self->profile.role));
}

int handle_doctor(void *part, struct request *request)
{
	const Wire__JobSelector *args = request->args;
	const char *user = *args->user ? args->user : request->user;
	const Wire__Constraints *asked = request->query->constraints;
	const struct local_node *local = part;
	struct user_rights rights;
	json_t *findings, *report;
	struct utsname system;
	int err;

	if (strcmp(user, request->user) != 0 && !request->is_admin)
		return error_set(&request->error, EPERM,
				 "only root and node.admin_group may ask about another user");
	err = user_rights_get(request->users, local->config, user, &rights, &request->pending,
			      &request->error);
	if (err)
		return err;
	findings = json_array();
	if (!check_peers(local->cluster, findings)) {
		json_decref(findings);
		return -EINPROGRESS;
	}
	uname(&system);
	json_array_append_new(findings, check_module(local, system.release));
	json_array_append_new(findings, check_bpf(local, system.release));
	json_array_append_new(findings, check_cgroups(local));
	json_array_append_new(findings, check_gpus_for_jobs(local));
	json_array_append_new(findings, check_memory(local));
	json_array_append_new(findings, check_journal(local));
	json_array_append_new(findings, check_trust(local->cluster));
	json_array_append_new(
		findings,
		member_serves(request->from, user) ?
			check_user(local, user, &rights) :
			finding_skipped("user", "one of the two nodes is limited to other users"));
	report = json_pack("{ss sI sb sb sb so}", "version", VERSION, "time_ms",
			   (json_int_t)wall_clock_ms(), "takes_jobs",
			   profile_takes_jobs(&local->cluster->self->profile) &&
				   member_serves(request->from, request->user),
			   "in_reach",
			   (asked && asked->any_directory) || member_shares_machine(request->from),
			   "caller_may_run", may_run_jobs(local, request), "findings", findings);
	return answer_json_data(request, report);
}
