// SPDX-License-Identifier: GPL-2.0-or-later
#include "load_state.h"

#define HUNDRED_PERCENT (100 * LOADSHARE_UNIT)
#define MEMORY_DESCRIPTORS (BIT(LOADSHARE_D_FREE_MEMORY) | BIT(LOADSHARE_D_MEMORY_PRESSURE))

static u64 setting_ns(const struct ls_load_state *ls, enum ls_setting milliseconds)
{
	return ls->settings.value[milliseconds] * (NSEC_PER_MSEC / LOADSHARE_UNIT);
}

static u64 stale_at(const struct ls_load_state *ls)
{
	return ls->sampled_ns + setting_ns(ls, LS_STALE_MS);
}

static u64 expires_at(const struct ls_load_state *ls, const struct ls_reservation *reservation)
{
	return reservation->admitted_ns + setting_ns(ls, LS_RESERVE_MS);
}

static u64 per_cpu_share(const struct ls_load_state *ls, u64 tasks)
{
	return div_u64(tasks * LOADSHARE_UNIT, ls->sample.cpus);
}

/*
 * How far back past a threshold the load must go before an overloaded node is underloaded. It is
 * less than @range, the distance to the end of the scale, or the node could never recover.
 */
static u64 margin(const struct ls_load_state *ls, u64 range)
{
	u64 band = div_u64(range * ls->settings.value[LS_HYSTERESIS], HUNDRED_PERCENT);

	return range ? min(band, range - 1) : 0;
}

static u64 hysteresis(const struct ls_load_state *ls, u64 range)
{
	return ls->report.state == LOADSHARE_OVERLOADED ? margin(ls, range) : 0;
}

static bool signals_overload(const struct ls_load_state *ls, unsigned int d, u64 value)
{
	u64 threshold = ls->settings.value[LS_THRESHOLD(d)];
	u64 band = hysteresis(ls, threshold);

	if (d == LOADSHARE_D_IDLE)
		band = min(band, hysteresis(ls, HUNDRED_PERCENT - threshold));
	if (ls_descriptors[d].inverted)
		return value <= threshold + band;
	/* At most half a task: a tenth of a large machine is several CPUs, which would sit idle. */
	if (ls_descriptors[d].counts_tasks)
		band = min(band, per_cpu_share(ls, 1) / 2);
	return value + band >= threshold;
}

/* An inverted descriptor adds its shortfall from its threshold, so that more is always worse. */
static bool sum_signals_overload(const struct ls_load_state *ls, const struct ls_load *load,
				 u32 terms)
{
	const u64 *setting = ls->settings.value;
	u64 threshold = setting[LS_THRESHOLD_SUM];
	u64 band = hysteresis(ls, threshold);
	u64 sum = 0;

	for_each_descriptor(d) {
		u64 value = load->value[d], limit = setting[LS_THRESHOLD(d)];

		if (!(terms & BIT(d)))
			continue;
		if (ls_descriptors[d].inverted)
			value = limit - min(value, limit);
		sum += div_u64(value * setting[LS_WEIGHT(d)], LOADSHARE_UNIT);
	}
	return sum + band >= threshold;
}

/*
 * The memory part of the rule "auto". Its hysteresis is its own, so that busy CPUs do not move its
 * thresholds. The pressure includes stalls at a cgroup's own limit, which do not harm a new job.
 */
static bool is_short_of_memory(const struct ls_load_state *ls, const struct ls_load *load,
			       bool was_short)
{
	u64 least = ls->settings.value[LS_THRESHOLD(LOADSHARE_D_FREE_MEMORY)];
	u64 most = ls->settings.value[LS_THRESHOLD(LOADSHARE_D_MEMORY_PRESSURE)];

	/* The default would keep a small machine from ever taking a job. */
	if (least == ls_descriptors[LOADSHARE_D_FREE_MEMORY].default_threshold)
		least = min(least, ls->memory / 4);
	if (was_short) {
		least += margin(ls, least);
		most -= margin(ls, most);
	}
	if ((load->measured & BIT(LOADSHARE_D_FREE_MEMORY)) &&
	    load->value[LOADSHARE_D_FREE_MEMORY] <= least)
		return true;
	return (load->measured & BIT(LOADSHARE_D_MEMORY_PRESSURE)) && ls->sample.reclaiming &&
	       load->value[LOADSHARE_D_MEMORY_PRESSURE] >= most;
}

/* Also sets .lacks_memory. */
static enum loadshare_state apply_rule(struct ls_load_state *ls, const struct ls_load *load)
{
	u32 wanted = ls_settings_descriptors(&ls->settings);
	bool was_short = ls->lacks_memory, overloaded, by_memory;
	u32 signalling = 0;

	ls->lacks_memory = false;
	if (!ls->fresh || (wanted & ~load->measured))
		return LOADSHARE_UNKNOWN;

	for_each_descriptor(d)
		if ((wanted & BIT(d)) && signals_overload(ls, d, load->value[d]))
			signalling |= BIT(d);

	by_memory = signalling & MEMORY_DESCRIPTORS;
	switch (ls->settings.rule_kind) {
	case LS_RULE_AUTO:
		by_memory = is_short_of_memory(ls, load, was_short);
		overloaded = signalling || by_memory;
		break;
	case LS_RULE_SUM:
		by_memory = (wanted & MEMORY_DESCRIPTORS) &&
			    sum_signals_overload(ls, load, MEMORY_DESCRIPTORS);
		overloaded = sum_signals_overload(ls, load, wanted);
		break;
	case LS_RULE_ALL:
		overloaded = signalling == wanted;
		break;
	default:
		overloaded = signalling;
	}
	ls->lacks_memory = overloaded && by_memory;
	return overloaded ? LOADSHARE_OVERLOADED : LOADSHARE_UNDERLOADED;
}

/* Adds @tasks to a per-CPU value. Rounds up, or 1/3 + 2/3 would come to less than 1. */
static u64 add_tasks(const struct ls_load_state *ls, u64 value, u64 tasks)
{
	u32 cpus = ls->sample.cpus;

	return value + div_u64(tasks * LOADSHARE_UNIT + (tasks ? cpus - 1 : 0), cpus);
}

/* The load as it will be once the reserved CPUs are busy. Rates and memory cannot be foreseen. */
static struct ls_load expected_load(const struct ls_load_state *ls, u32 not_started)
{
	struct ls_load load = ls->report.load;
	u32 reserved = ls->report.reserved;
	u64 *value = load.value;

	value[LOADSHARE_D_RUNQUEUE] = add_tasks(ls, value[LOADSHARE_D_RUNQUEUE], reserved);
	value[LOADSHARE_D_LOADAVG] = add_tasks(ls, value[LOADSHARE_D_LOADAVG], reserved);
	value[LOADSHARE_D_JOBS] = per_cpu_share(ls, (u64)ls->sample.jobs + not_started);
	value[LOADSHARE_D_IDLE] -= min(value[LOADSHARE_D_IDLE],
				       per_cpu_share(ls, 100ULL * reserved));
	return load;
}

static bool has_ended(const struct ls_load_state *ls, const struct ls_reservation *reservation,
		      u64 now_ns)
{
	if (!reservation->token || now_ns >= expires_at(ls, reservation))
		return true;
	return reservation->started && ls->sampled_ns > reservation->started_ns &&
	       ls->sampled_ns - reservation->started_ns >= ls->sample.span_ns;
}

void ls_load_state_refresh(struct ls_load_state *ls, u64 now_ns)
{
	struct ls_report *report = &ls->report;
	struct ls_load expected;
	unsigned int kept = 0;
	u32 not_started = 0;

	report->reserved = 0;
	for (unsigned int i = 0; i < ls->reservation_count; i++) {
		struct ls_reservation reservation = ls->reservations[i];

		if (has_ended(ls, &reservation, now_ns))
			continue;
		ls->reservations[kept++] = reservation;
		report->reserved += reservation.cpus;
		if (!reservation.started)
			not_started += reservation.cpus;
	}
	ls->reservation_count = kept;

	if (now_ns >= stale_at(ls))
		ls->fresh = false;
	report->cpus = ls->sample.cpus;
	report->load = (struct ls_load){};
	if (ls->fresh) {
		report->load = ls->sample.load;
		report->load.value[LOADSHARE_D_JOBS] = per_cpu_share(ls, ls->sample.jobs);
		report->load.measured |= BIT(LOADSHARE_D_JOBS);
	}

	expected = expected_load(ls, not_started);
	report->state = apply_rule(ls, &expected);
}

u64 ls_load_state_deadline(const struct ls_load_state *ls)
{
	u64 expiry;

	if (!ls->reservation_count)
		return ls->fresh ? stale_at(ls) : 0;
	expiry = expires_at(ls, &ls->reservations[0]);
	return ls->fresh ? min(expiry, stale_at(ls)) : expiry;
}

void ls_load_state_init(struct ls_load_state *ls, u64 memory_bytes, u64 now_ns)
{
	memset(ls, 0, sizeof(*ls));
	ls_settings_init(&ls->settings);
	ls->memory = (memory_bytes >> 20) * LOADSHARE_UNIT;
	ls->sample.cpus = 1;
	/* A token from before a reload of the module must not name a new reservation. */
	ls->last_token = now_ns;
	ls_load_state_refresh(ls, now_ns);
}

void ls_load_state_sample(struct ls_load_state *ls, const struct ls_sample *sample, u64 now_ns)
{
	ls->fresh = sample;
	if (sample) {
		ls->sample = *sample;
		ls->sampled_ns = now_ns;
	}
	ls_load_state_refresh(ls, now_ns);
}

struct ls_admission ls_load_state_admit(struct ls_load_state *ls, u32 cpus, bool force, u64 now_ns)
{
	struct ls_admission admission = {};

	ls_load_state_refresh(ls, now_ns);
	admission.grade = ls->report.state;
	if (admission.grade != LOADSHARE_UNDERLOADED && !force)
		return admission;

	if (ls->reservation_count == LS_RESERVATIONS_MAX)
		memmove(ls->reservations, ls->reservations + 1,
			--ls->reservation_count * sizeof(*ls->reservations));
	admission.token = ++ls->last_token;
	ls->reservations[ls->reservation_count++] = (struct ls_reservation){
		.token = admission.token,
		.admitted_ns = now_ns,
		.cpus = cpus,
	};
	ls_load_state_refresh(ls, now_ns);
	return admission;
}

static struct ls_reservation *find_reservation(struct ls_load_state *ls, u64 token, u64 now_ns)
{
	ls_load_state_refresh(ls, now_ns);
	for (unsigned int i = 0; i < ls->reservation_count; i++)
		if (ls->reservations[i].token == token)
			return &ls->reservations[i];
	return NULL;
}

int ls_load_state_start(struct ls_load_state *ls, u64 token, u64 now_ns)
{
	struct ls_reservation *reservation = find_reservation(ls, token, now_ns);

	if (!reservation)
		return -ENOENT;
	if (reservation->started)
		return 0;
	reservation->started = true;
	reservation->started_ns = now_ns;
	/* The next sample counts the job. Until then it must not drop out of the count. */
	ls->sample.jobs += reservation->cpus;
	ls_load_state_refresh(ls, now_ns);
	return 0;
}

int ls_load_state_release(struct ls_load_state *ls, u64 token, u64 now_ns)
{
	struct ls_reservation *reservation = find_reservation(ls, token, now_ns);

	if (!reservation)
		return -ENOENT;
	reservation->token = 0;
	ls_load_state_refresh(ls, now_ns);
	return 0;
}

int ls_load_state_set(struct ls_load_state *ls, unsigned int setting, const char *text,
		      enum loadshare_authority authority, const char **why, u64 now_ns)
{
	int stored = ls_setting_store(&ls->settings, setting, text, authority, why);

	if (stored > 0) {
		/* Hysteresis is for changes in the load. A new setting takes effect without it. */
		ls->report.state = LOADSHARE_UNKNOWN;
		ls->lacks_memory = false;
		ls_load_state_refresh(ls, now_ns);
	}
	return stored;
}
