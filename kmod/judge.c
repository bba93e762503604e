// SPDX-License-Identifier: GPL-2.0-or-later
#include "judge.h"

#define HUNDRED_PERCENT (100 * LOADSHARE_UNIT)

static u64 setting_ns(const struct ls_judge *judge, enum ls_setting milliseconds)
{
	return judge->settings.value[milliseconds] * (NSEC_PER_MSEC / LOADSHARE_UNIT);
}

static u64 stale_at(const struct ls_judge *judge)
{
	return judge->sampled_ns + setting_ns(judge, LS_STALE_MS);
}

static u64 expires_at(const struct ls_judge *judge, const struct ls_reservation *reservation)
{
	return reservation->admitted_ns + setting_ns(judge, LS_RESERVE_MS);
}

static u64 per_cpu_share(const struct ls_judge *judge, u64 tasks)
{
	return div_u64(tasks * LOADSHARE_UNIT, judge->sample.cpus);
}

/*
 * How far back past a threshold the load must go before an overloaded node is underloaded. This is
 * less than @room, the distance to the end of the scale, or the node could never recover.
 */
static u64 hysteresis(const struct ls_judge *judge, u64 room)
{
	u64 band = div_u64(room * judge->settings.value[LS_HYSTERESIS], HUNDRED_PERCENT);

	if (judge->report.state != LOADSHARE_OVERLOADED || !room)
		return 0;
	return min(band, room - 1);
}

static bool signals_overload(const struct ls_judge *judge, unsigned int d, u64 value)
{
	u64 threshold = judge->settings.value[LS_THRESHOLD(d)];
	u64 band = hysteresis(judge, threshold);

	if (d == LOADSHARE_D_IDLE)
		band = min(band, hysteresis(judge, HUNDRED_PERCENT - threshold));
	if (ls_descriptors[d].inverted)
		return value <= threshold + band;
	/* A tenth of a large machine is several CPUs, and none of them should sit idle. */
	if (ls_descriptors[d].counts_tasks)
		band = min(band, per_cpu_share(judge, 1) / 2);
	return value + band >= threshold;
}

/* An inverted descriptor adds what it lacks of its own threshold, so that more is always worse. */
static bool sum_signals_overload(const struct ls_judge *judge, const struct ls_load *load)
{
	const u64 *setting = judge->settings.value;
	u64 threshold = setting[LS_THRESHOLD_SUM];
	u64 band = hysteresis(judge, threshold);
	u64 sum = 0;

	for_each_descriptor(d) {
		u64 value = load->value[d], limit = setting[LS_THRESHOLD(d)];

		if (ls_descriptors[d].inverted)
			value = limit - min(value, limit);
		sum += div_u64(value * setting[LS_WEIGHT(d)], LOADSHARE_UNIT);
	}
	return sum + band >= threshold;
}

static enum loadshare_state apply_rule(const struct ls_judge *judge, const struct ls_load *load)
{
	u32 wanted = ls_settings_descriptors(&judge->settings);
	u32 signalling = 0;
	bool overloaded;

	if (!judge->fresh || (wanted & ~load->measured))
		return LOADSHARE_UNKNOWN;

	for_each_descriptor(d)
		if ((wanted & BIT(d)) && signals_overload(judge, d, load->value[d]))
			signalling |= BIT(d);

	if (judge->settings.rule_kind == LS_RULE_SUM)
		overloaded = sum_signals_overload(judge, load);
	else if (judge->settings.rule_kind == LS_RULE_ALL)
		overloaded = signalling == wanted;
	else
		overloaded = signalling;
	return overloaded ? LOADSHARE_OVERLOADED : LOADSHARE_UNDERLOADED;
}

/* Adds @tasks to a per-CPU value. Rounding two shares down apart would leave 1/3 + 2/3 below 1. */
static u64 add_tasks(const struct ls_judge *judge, u64 value, u64 tasks)
{
	u32 cpus = judge->sample.cpus;

	return value + div_u64(tasks * LOADSHARE_UNIT + (tasks ? cpus - 1 : 0), cpus);
}

/* The load as it will be once the reserved CPUs are busy. Rates and memory cannot be foreseen. */
static struct ls_load expected_load(const struct ls_judge *judge, u32 not_started)
{
	struct ls_load load = judge->report.load;
	u32 reserved = judge->report.reserved;
	u64 *value = load.value;

	value[LOADSHARE_D_RUNQUEUE] = add_tasks(judge, value[LOADSHARE_D_RUNQUEUE], reserved);
	value[LOADSHARE_D_LOADAVG] = add_tasks(judge, value[LOADSHARE_D_LOADAVG], reserved);
	value[LOADSHARE_D_JOBS] = per_cpu_share(judge, (u64)judge->sample.jobs + not_started);
	value[LOADSHARE_D_IDLE] -= min(value[LOADSHARE_D_IDLE],
				       per_cpu_share(judge, 100ULL * reserved));
	return load;
}

static bool has_ended(const struct ls_judge *judge, const struct ls_reservation *reservation,
		      u64 now_ns)
{
	if (!reservation->token || now_ns >= expires_at(judge, reservation))
		return true;
	return reservation->started && judge->sampled_ns > reservation->started_ns &&
	       judge->sampled_ns - reservation->started_ns >= judge->sample.span_ns;
}

void ls_judge_refresh(struct ls_judge *judge, u64 now_ns)
{
	struct ls_report *report = &judge->report;
	struct ls_load expected;
	unsigned int kept = 0;
	u32 not_started = 0;

	report->reserved = 0;
	for (unsigned int i = 0; i < judge->reservation_count; i++) {
		struct ls_reservation reservation = judge->reservations[i];

		if (has_ended(judge, &reservation, now_ns))
			continue;
		judge->reservations[kept++] = reservation;
		report->reserved += reservation.cpus;
		if (!reservation.started)
			not_started += reservation.cpus;
	}
	judge->reservation_count = kept;

	if (now_ns >= stale_at(judge))
		judge->fresh = false;
	report->cpus = judge->sample.cpus;
	report->load = (struct ls_load){};
	if (judge->fresh) {
		report->load = judge->sample.load;
		report->load.value[LOADSHARE_D_JOBS] = per_cpu_share(judge, judge->sample.jobs);
		report->load.measured |= BIT(LOADSHARE_D_JOBS);
	}

	expected = expected_load(judge, not_started);
	report->state = apply_rule(judge, &expected);
}

u64 ls_judge_deadline(const struct ls_judge *judge)
{
	u64 expiry;

	if (!judge->reservation_count)
		return judge->fresh ? stale_at(judge) : 0;
	expiry = expires_at(judge, &judge->reservations[0]);
	return judge->fresh ? min(expiry, stale_at(judge)) : expiry;
}

void ls_judge_init(struct ls_judge *judge, u64 now_ns)
{
	memset(judge, 0, sizeof(*judge));
	ls_settings_init(&judge->settings);
	judge->sample.cpus = 1;
	/* A token from before a reload of the module must not name a new reservation. */
	judge->last_token = now_ns;
	ls_judge_refresh(judge, now_ns);
}

void ls_judge_sample(struct ls_judge *judge, const struct ls_sample *sample, u64 now_ns)
{
	judge->fresh = sample;
	if (sample) {
		judge->sample = *sample;
		judge->sampled_ns = now_ns;
	}
	ls_judge_refresh(judge, now_ns);
}

struct ls_admission ls_judge_admit(struct ls_judge *judge, u32 cpus, bool force, u64 now_ns)
{
	struct ls_admission admission = {};

	ls_judge_refresh(judge, now_ns);
	admission.grade = judge->report.state;
	if (admission.grade != LOADSHARE_UNDERLOADED && !force)
		return admission;

	if (judge->reservation_count == LS_RESERVATIONS_MAX)
		memmove(judge->reservations, judge->reservations + 1,
			--judge->reservation_count * sizeof(*judge->reservations));
	admission.token = ++judge->last_token;
	judge->reservations[judge->reservation_count++] = (struct ls_reservation){
		.token = admission.token,
		.admitted_ns = now_ns,
		.cpus = cpus,
	};
	ls_judge_refresh(judge, now_ns);
	return admission;
}

static struct ls_reservation *find_reservation(struct ls_judge *judge, u64 token, u64 now_ns)
{
	ls_judge_refresh(judge, now_ns);
	for (unsigned int i = 0; i < judge->reservation_count; i++)
		if (judge->reservations[i].token == token)
			return &judge->reservations[i];
	return NULL;
}

int ls_judge_start(struct ls_judge *judge, u64 token, u64 now_ns)
{
	struct ls_reservation *reservation = find_reservation(judge, token, now_ns);

	if (!reservation)
		return -ENOENT;
	if (reservation->started)
		return 0;
	reservation->started = true;
	reservation->started_ns = now_ns;
	/* The next sample counts the job. Until then it must not drop out of the count. */
	judge->sample.jobs += reservation->cpus;
	ls_judge_refresh(judge, now_ns);
	return 0;
}

int ls_judge_release(struct ls_judge *judge, u64 token, u64 now_ns)
{
	struct ls_reservation *reservation = find_reservation(judge, token, now_ns);

	if (!reservation)
		return -ENOENT;
	reservation->token = 0;
	ls_judge_refresh(judge, now_ns);
	return 0;
}

int ls_judge_set(struct ls_judge *judge, unsigned int setting, const char *text,
		 enum loadshare_authority authority, const char **why, u64 now_ns)
{
	int stored = ls_setting_store(&judge->settings, setting, text, authority, why);

	if (stored > 0) {
		/* Hysteresis damps the load, not the administrator: judge from scratch. */
		judge->report.state = LOADSHARE_UNKNOWN;
		ls_judge_refresh(judge, now_ns);
	}
	return stored;
}
