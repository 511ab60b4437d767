// What every live model does first: keep time, and watch for readings that are invalid, stuck or dead.
#include "enose_internal.h"

extern const enose_limits enose_reading_limits[ENOSE_READINGS] ENOSE_FLASH;

float enose_seconds(const enose_memory *m, enose_age age) { return (float)m->ages_ms[age] / 1000; }

bool enose_lasted(const enose_memory *m, enose_age age, float seconds) { return enose_seconds(m, age) >= seconds; }

void enose_start(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  memset(m, 0, sizeof *m);
  memset(m->ages_ms, 0xFF, sizeof m->ages_ms);
  enose_plain_status(&nose->status, ENOSE_WARMING_UP);
  for (int r = 0; r < ENOSE_READINGS; r++) m->watches[r].held = NAN;
#if ENOSE_FEATURES
  for (int k = 0; k < ENOSE_FEATURES; k++) m->features[k] = NAN;
#else
  for (int k = 0; k < ENOSE_STATES; k++) m->states[k] = NAN;
#endif
  enose_reheat(nose);
}

void enose_grow(uint32_t *age_ms, uint32_t elapsed_ms) {
  const uint32_t sum = *age_ms + elapsed_ms;
  *age_ms = sum < elapsed_ms ? UINT32_MAX : sum;
}

uint32_t enose_keep_time(enose_memory *m, uint32_t now_ms) {
  const uint32_t elapsed_ms = m->running ? now_ms - m->clock_ms : 0;
  m->clock_ms = now_ms;
  m->running = true;
  if (elapsed_ms > UINT32_MAX / 2) return elapsed_ms;
  for (int age = 0; age < ENOSE_AGES; age++) enose_grow(&m->ages_ms[age], elapsed_ms);
  // Time in which no sample came does not show that a reading was still.
  const uint32_t seen_ms = elapsed_ms < ENOSE_LONGEST_STILL_MS ? elapsed_ms : ENOSE_LONGEST_STILL_MS;
  for (int r = 0; r < ENOSE_READINGS; r++) {
    enose_grow(&m->watches[r].invalid_ms, elapsed_ms);
    enose_grow(&m->watches[r].still_ms, seen_ms);
  }
  return elapsed_ms;
}

enose_problem enose_watch_reading(enose_watch *w, int r, float reading, bool valid) {
  enose_limits limits;
  enose_flash_copy(&limits, &enose_reading_limits[r], sizeof limits);
  if (reading <= limits.floor || reading == limits.full_scale) valid = false;
  if (isnan(w->held) || (valid && reading != w->held)) w->still_ms = 0;
  if (valid) {
    w->held = reading;
    w->invalid_ms = 0;
  }
  if (w->invalid_ms > limits.invalid_ms) {
    w->still_ms = 0;  // if it comes back with the reading that it left with, it has not been flat meanwhile
    return isfinite(reading) ? ENOSE_RAILED : ENOSE_MISSING;
  }
  return w->still_ms > limits.still_ms ? ENOSE_FLAT : ENOSE_FINE;
}

#if ENOSE_WATCHES_ACTIVITY

extern const float enose_usual_activity[ENOSE_INPUTS] ENOSE_FLASH;
extern const float enose_least_activity[ENOSE_INPUTS] ENOSE_FLASH;

// The middle activity, or the upper of the two.
static float median(const enose_activity *each) {
  float least = INFINITY;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    int below = 0;
    for (int k = 0; k < ENOSE_INPUTS; k++) below += each[k].activity <= each[i].activity;
    if (below > ENOSE_INPUTS / 2) least = fminf(least, each[i].activity);
  }
  return least;
}

// A sensor's activity is the running mean square of a quick running mean of its level less a slow one.
void enose_watch_activity(enose_memory *m, const float levels[ENOSE_INPUTS], uint8_t faults[ENOSE_READINGS]) {
  const float age = enose_seconds(m, ENOSE_SINCE_ACTIVITY) / ENOSE_ACTIVITY_MEMORY_S;
  if (m->slow_weight == 0) m->ages_ms[ENOSE_SINCE_FIRST_ACTIVITY] = 0;
  m->ages_ms[ENOSE_SINCE_ACTIVITY] = 0;
  m->quick_weight = m->quick_weight * expf(age / -ENOSE_ACTIVITY_SMOOTHING) + 1;
  m->slow_weight = m->slow_weight * expf(-age) + 1;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    enose_activity *a = &m->activities[i];
    a->quick += (levels[i] - a->quick) / m->quick_weight;
    a->slow += (levels[i] - a->slow) / m->slow_weight;
    const float square = (a->quick - a->slow) * (a->quick - a->slow) / enose_flash_float(&enose_usual_activity[i]);
    a->activity += (square - a->activity) / m->slow_weight;
  }
  const float middle = median(m->activities);
  const bool telling =
      middle > ENOSE_ACTIVITY_ACTIVE && enose_lasted(m, ENOSE_SINCE_FIRST_ACTIVITY, ENOSE_ACTIVITY_MEMORY_S);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    enose_activity *a = &m->activities[i];
    const float least = enose_flash_float(&enose_least_activity[i]) * middle;
    if (telling) a->dead = a->activity < fminf(least, ENOSE_ACTIVITY_ACTIVE);
    if (a->dead) faults[i] = ENOSE_UNRESPONSIVE;
  }
}

#endif
