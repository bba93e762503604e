/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job is expected to need, and how fast each node is. */
#ifndef LOADSHARE_POLICY_PREDICTION_H
#define LOADSHARE_POLICY_PREDICTION_H

#include "policy/placer.h"

struct prediction {
	/* Whose runs it is from, by the keys of job_keys.h. */
	enum basis basis;
	/* On a node of speed one. All are zero if they are not known. */
	u64 length_ns, longest_ns, memory;
	/* NULL unless the basis is similar commands or better. It lasts until the next outcome. */
	const struct run_stats *stats;
};

struct prediction placer_predict(const struct placer *placer, const struct placement *job);
/* The logarithm of how many times as long the job takes on @node as on one of speed one. */
double placer_log_stretch(const struct placer *placer, const struct prediction *prediction,
			  unsigned int node);
u64 placer_length_at(const struct placer *placer, const struct prediction *prediction,
		     unsigned int node);
/* Its calibration, corrected by its jobs' lengths. With placement.learn off, one. */
double placer_speed(const struct placer *placer, unsigned int node);

/* @job has succeeded. */
void prediction_learn(struct placer *placer, const struct placement *job,
		      const struct outcome *outcome);

#endif
