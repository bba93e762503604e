// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/node_stats.h"

#include <math.h>

/* A mean starts as if it had PRIOR_SAMPLES, and later follows the latest RECENT_SAMPLES. */
#define PRIOR_SAMPLES 2
#define RECENT_SAMPLES 48
/* Variances of a speed's logarithm: of a calibration's error, and of the drift from job to job. */
#define CALIBRATION_DOUBT 0.09F
#define DRIFT 0.0002
/* One job can at most about double or halve a speed, however long or short it is. */
#define STEP_MAX 0.7
/* Every user's jobs go by the correction, so one user's can take it only so far: eightfold. */
#define CORRECTION_MAX 2.08F

static void update_mean(float *mean, double sample, u32 samples)
{
	*mean += (float)(sample - *mean) /
		 (float)min(PRIOR_SAMPLES + (u64)samples, (u64)RECENT_SAMPLES);
}

void node_stats_init(struct node_stats *stats)
{
	*stats = (struct node_stats){ .admitted = 0.5F, .doubt = CALIBRATION_DOUBT };
}

void node_stats_add_answer(struct node_stats *stats, enum offer_outcome outcome)
{
	stats->answers++;
	stats->penalties += outcome != OFFER_ADMITTED;
	update_mean(&stats->admitted, outcome == OFFER_ADMITTED, stats->answers);
	update_mean(&stats->unanswered, outcome == OFFER_UNANSWERED, stats->answers);
	stats->is_dirty = true;
}

void node_stats_add_outcome(struct node_stats *stats, bool has_succeeded)
{
	stats->rewards += has_succeeded;
	stats->penalties += !has_succeeded;
	stats->is_dirty = true;
}

void node_stats_correct(struct node_stats *stats, double step)
{
	stats->correction = fmaxf(fminf(stats->correction + (float)step, CORRECTION_MAX),
				  -CORRECTION_MAX);
	stats->is_dirty = true;
}

/* A Kalman filter: a command whose length hardly varies soon outweighs the calibration. */
void node_stats_add_speed(struct node_stats *stats, double surprise, double variance)
{
	double doubt = stats->doubt + DRIFT, gain = doubt / (doubt + variance);

	node_stats_correct(stats, fmax(fmin(gain * surprise, STEP_MAX), -STEP_MAX));
	stats->doubt = (float)((1 - gain) * doubt);
}
