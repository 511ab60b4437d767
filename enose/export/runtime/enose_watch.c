// What every live model does: report its status, keep time, and watch for readings that are invalid, stuck or dead.
#include "enose_internal.h"

extern const enose_limits enose_reading_limits[ENOSE_READINGS] ENOSE_FLASH;

float enose_seconds(const enose_memory *m, enose_age age) { return (float)m->ages_ms[age] / 1000; }

bool enose_lasted(const enose_memory *m, enose_age age, float seconds) { return enose_seconds(m, age) >= seconds; }

void enose_plain_status(enose_status *status, enose_state state) {
  memset(status, 0, sizeof *status);
  status->state = state;
  status->label = status->nearest = ENOSE_NO_LABEL;
  status->confidence = status->ppm = status->intensity = NAN;
#if ENOSE_VALUES
  for (int v = 0; v < ENOSE_VALUES; v++) status->values[v] = NAN;
#endif
}

bool enose_report(enose_nose *nose, const enose_status *status, bool anyway) {
  const enose_status *old = &nose->status;
  const bool same = status->state == old->state && status->label == old->label && status->attention == old->attention &&
                    !memcmp(status->faults, old->faults, sizeof old->faults) &&
                    !memcmp(status->suspects, old->suspects, sizeof old->suspects);
  if (same && nose->memory.reported && !anyway) return false;
  nose->status = *status;
  nose->memory.ages_ms[ENOSE_SINCE_REPORT] = 0;
  nose->memory.reported = true;
  return true;
}

bool enose_find_fault(enose_status *status) {
  for (int r = 0; r < ENOSE_READINGS; r++)
    if (status->faults[r] != ENOSE_FINE) status->state = ENOSE_FAULT;
  return status->state == ENOSE_FAULT;
}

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

enose_problem enose_watch_reading(enose_watch *w, int r, float reading) {
  enose_limits limits;
  enose_flash_copy(&limits, &enose_reading_limits[r], sizeof limits);
  const bool overflowed = reading >= ENOSE_OVERFLOW_FROM && reading <= ENOSE_OVERFLOW_TO;
  const bool valid = reading > limits.low && reading < limits.high && reading != limits.full_scale && !overflowed;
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

void enose_add_to_trend(enose_trend *t, const float levels[ENOSE_INPUTS], float age, float quick_share) {
  t->quick_weight = t->quick_weight * expf(-age / quick_share) + 1;
  t->slow_weight = t->slow_weight * expf(-age) + 1;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    t->quick[i] += (levels[i] - t->quick[i]) / t->quick_weight;
    t->slow[i] += (levels[i] - t->slow[i]) / t->slow_weight;
  }
}

#if ENOSE_WATCHES_ACTIVITY

extern const float enose_usual_activity[ENOSE_INPUTS] ENOSE_FLASH;
extern const float enose_least_activity[ENOSE_INPUTS] ENOSE_FLASH;

// A sensor's activity is the running mean square of its trend. It is compared with the median, or the upper middle one.
void enose_watch_activity(enose_memory *m, const float levels[ENOSE_INPUTS], uint8_t faults[ENOSE_READINGS]) {
  enose_trend *t = &m->activity_trend;
  float median = INFINITY;
  if (t->slow_weight == 0) m->ages_ms[ENOSE_SINCE_FIRST_ACTIVITY] = 0;
  enose_add_to_trend(t, levels, enose_seconds(m, ENOSE_SINCE_ACTIVITY) / ENOSE_ACTIVITY_MEMORY_S, ENOSE_SMOOTHING);
  m->ages_ms[ENOSE_SINCE_ACTIVITY] = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    const float change = t->quick[i] - t->slow[i];
    m->activity[i] += (change * change / enose_flash_float(&enose_usual_activity[i]) - m->activity[i]) / t->slow_weight;
  }
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    int below = 0;
    for (int k = 0; k < ENOSE_INPUTS; k++) below += m->activity[k] <= m->activity[i];
    if (below > ENOSE_INPUTS / 2) median = fminf(median, m->activity[i]);
  }
  const bool telling = median > ENOSE_ACTIVE && enose_lasted(m, ENOSE_SINCE_FIRST_ACTIVITY, ENOSE_ACTIVITY_MEMORY_S);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    if (telling) m->dead[i] = m->activity[i] < fminf(enose_flash_float(&enose_least_activity[i]) * median, ENOSE_ACTIVE);
    if (m->dead[i]) faults[i] = ENOSE_UNRESPONSIVE;
  }
}

#endif
