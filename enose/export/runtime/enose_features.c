// The features of a window, and those of running levels. A window is cut into time steps, and each step's mean level
// less the baseline is its change. Only steps that have a tick count. A slope is the difference between two such
// steps that follow each other, per step between them; a bend is the difference between two slopes.
#include "enose_internal.h"

#if ENOSE_WINDOWS

extern const uint32_t enose_step_ends_ms[ENOSE_STEPS] ENOSE_FLASH;

void enose_window_start(enose_memory *m, const float baseline[ENOSE_INPUTS]) {
  memset(&m->progress, 0, sizeof m->progress);
  memset(m->traces, 0, sizeof m->traces);
  for (int i = 0; i < ENOSE_INPUTS; i++) m->traces[i].baseline = baseline[i];
  m->ages_ms[ENOSE_SINCE_WINDOW] = 0;
}

#if ENOSE_KEEPS_SLOPES
static float floored_log(float value) { return logf(fabsf(value) + ENOSE_SLOPE_FLOOR); }

static void add_slope(enose_trace *t, float slope, bool bends) {
  t->slope_sum += fabsf(slope);
  t->slope_log_sum += floored_log(slope);
  if (bends) {
    t->bend_sum += fabsf(slope - t->last_slope);
    t->bend_log_sum += floored_log(slope - t->last_slope);
  }
  t->last_slope = slope;
}
#endif

static void end_step(enose_trace *t, const enose_progress *p) {
  if (p->ticks == 0) return;
  const float change = t->step_sum / p->ticks;
  t->step_sum = 0;
#if ENOSE_KEEPS_QUARTERS
  t->quarter_sum[p->step * 4 / ENOSE_STEPS] += change;
#endif
#if ENOSE_KEEPS_SLOPES
  if (p->steps) add_slope(t, (change - t->last_change) / (float)(p->step - p->last_step), p->steps > 1);
  t->last_change = change;
#endif
#if ENOSE_AT_LOWEST >= 0
  if (!p->steps || change < t->lowest) t->lowest = change;
#endif
#if ENOSE_AT_HIGHEST >= 0
  if (!p->steps || change > t->highest) t->highest = change;
#endif
#if ENOSE_AT_LEVEL >= 0
  t->change_sum += change;
#endif
}

static void next_step(enose_progress *p) {
  if (p->ticks > 0) {
    p->quarter_steps[p->step * 4 / ENOSE_STEPS]++;
    p->steps++;
    p->last_step = p->step;
  }
  p->ticks = 0;
  p->step++;
}

bool enose_window_add(enose_memory *m, const float levels[ENOSE_INPUTS]) {
  enose_progress *p = &m->progress;
  while (m->ages_ms[ENOSE_SINCE_WINDOW] >= enose_flash_uint32(&enose_step_ends_ms[p->step])) {
    for (int i = 0; i < ENOSE_INPUTS; i++) end_step(&m->traces[i], p);
    next_step(p);
    if (p->step == ENOSE_STEPS) return false;
  }
  for (int i = 0; i < ENOSE_INPUTS; i++) m->traces[i].step_sum += levels[i] - m->traces[i].baseline;
  p->ticks += 1;
  return true;
}

// A feature that the model does not use is at -1, and the compiler drops it.
#define PUT(at, value) \
  if ((at) >= 0) features[(at) >= 0 ? (at) : 0] = (value)

static void summarise(const enose_trace *t, const enose_progress *p, int input,
                      float features[ENOSE_FEATURES_PER_INPUT]) {
#if ENOSE_KEEPS_QUARTERS
  float quarters[4], mean = 0;  // an empty quarter repeats the one before
  for (int q = 0; q < 4; q++) {
    if (p->quarter_steps[q]) mean = t->quarter_sum[q] / p->quarter_steps[q];
    quarters[q] = mean;
  }
  PUT(ENOSE_AT_FIRST_QUARTER, quarters[0]);
  PUT(ENOSE_AT_LAST_QUARTER, quarters[3]);
  PUT(ENOSE_AT_EARLY_RISE, quarters[1] - quarters[0]);
  PUT(ENOSE_AT_LATE_RISE, quarters[3] - quarters[1]);
#endif
#if ENOSE_KEEPS_SLOPES
  const float slopes = (float)(p->steps - 1), bends = slopes - 1;
  PUT(ENOSE_AT_MEAN_SLOPE, floored_log(slopes > 0 ? t->slope_sum / slopes : 0));
  PUT(ENOSE_AT_TYPICAL_SLOPE, slopes > 0 ? t->slope_log_sum / slopes : floored_log(0));
  PUT(ENOSE_AT_MEAN_BEND, floored_log(bends > 0 ? t->bend_sum / bends : 0));
  PUT(ENOSE_AT_TYPICAL_BEND, bends > 0 ? t->bend_log_sum / bends : floored_log(0));
#endif
#if ENOSE_AT_LOWEST >= 0
  PUT(ENOSE_AT_LOWEST, enose_asinh(t->lowest / ENOSE_PEAK_KNEE));
#endif
#if ENOSE_AT_HIGHEST >= 0
  PUT(ENOSE_AT_HIGHEST, enose_asinh(t->highest / ENOSE_PEAK_KNEE));
#endif
#if ENOSE_AT_LEVEL >= 0
  PUT(ENOSE_AT_LEVEL, t->baseline + t->change_sum / p->steps + enose_origin(input));
#endif
  (void)input, (void)p;
}

// A step that is under way counts with the ticks that it has so far.
void enose_window_features(enose_memory *m) {
  enose_progress ended = m->progress;
  next_step(&ended);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    enose_trace trace = m->traces[i];
    end_step(&trace, &m->progress);
    summarise(&trace, &ended, i, m->features + i * ENOSE_FEATURES_PER_INPUT);
  }
}

#else

// Each level, and the level less each of its running means.
void enose_level_features(enose_memory *m, const float levels[ENOSE_INPUTS]) {
  for (int i = 0; i < ENOSE_INPUTS; i++) m->features[i * (1 + ENOSE_RUNNING_MEANS)] = levels[i] + enose_origin(i);
#if ENOSE_RUNNING_MEANS
  enose_add_to_trend(&m->level_trend, levels, enose_seconds(m, ENOSE_SINCE_TICK) / ENOSE_MEMORY_S, ENOSE_SHORT_MEMORY);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    m->features[3 * i + 1] = levels[i] - m->level_trend.quick[i];
    m->features[3 * i + 2] = levels[i] - m->level_trend.slow[i];
  }
#endif
}

#endif
