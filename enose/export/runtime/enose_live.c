// What every live model does first: keep time, watch for faulty readings, and average the levels in ticks.
#include "enose_internal.h"

#define HUMIDITY ENOSE_INPUTS
#define TEMPERATURE (ENOSE_INPUTS + 1)

extern const enose_limits enose_reading_limits[ENOSE_READINGS] ENOSE_FLASH;

float enose_seconds(const enose_memory *m, enose_age age) { return (float)m->ages_ms[age] / 1000; }

bool enose_lasted(const enose_memory *m, enose_age age, float seconds) { return enose_seconds(m, age) >= seconds; }

void enose_start(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  memset(m, 0, sizeof *m);
  memset(m->ages_ms, 0xFF, sizeof m->ages_ms);
  enose_plain_status(&nose->status, ENOSE_WARMING_UP);
  for (int r = 0; r < ENOSE_READINGS; r++) m->watches[r].held = NAN;
  for (int k = 0; k < ENOSE_FEATURES; k++) m->features[k] = NAN;
  enose_reheat(nose);
}

void enose_features(const enose_nose *nose, float features[ENOSE_FEATURES]) {
  memcpy(features, nose->memory.features, sizeof nose->memory.features);
}

static void keep_time(enose_nose *nose, uint32_t now_ms) {
  enose_memory *m = &nose->memory;
  const uint32_t elapsed_ms = enose_advance(m, now_ms);
  if (elapsed_ms > UINT32_MAX / 2) {  // the clock went back
    enose_reheat(nose);
    return;
  }
  for (int age = 0; age < ENOSE_AGES; age++) enose_grow(&m->ages_ms[age], elapsed_ms);
  // Time in which no sample came does not show that a reading was still.
  const uint32_t seen_ms = elapsed_ms < ENOSE_LONGEST_STILL_MS ? elapsed_ms : ENOSE_LONGEST_STILL_MS;
  for (int r = 0; r < ENOSE_READINGS; r++) {
    enose_grow(&m->watches[r].invalid_ms, elapsed_ms);
    enose_grow(&m->watches[r].still_ms, seen_ms);
  }
}

static enose_problem watch(enose_watch *w, int r, float reading) {
  enose_limits limits;
  enose_flash_copy(&limits, &enose_reading_limits[r], sizeof limits);
  const bool railed = reading <= limits.floor || reading == limits.full_scale;
  const bool valid = !railed && isfinite(r < ENOSE_INPUTS ? enose_level(r, reading) : reading);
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

#if ENOSE_COMPENSATED
// Per input, a, b and c of a h + b t + c h t, where h and t are humidity and temperature less their centres.
extern const float enose_compensation[ENOSE_INPUTS][3] ENOSE_FLASH;
#endif

// The levels of the last valid readings. False until every input has one.
static bool held_levels(const enose_memory *m, float levels[ENOSE_INPUTS]) {
#if ENOSE_COMPENSATED
  const float h = m->watches[HUMIDITY].held - ENOSE_HUMIDITY_CENTRE;
  const float t = m->watches[TEMPERATURE].held - ENOSE_TEMPERATURE_CENTRE, climate[3] = {h, t, h * t};
#endif
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    levels[i] = enose_level(i, m->watches[i].held);
#if ENOSE_COMPENSATED
    levels[i] -= enose_dot_flash(climate, enose_compensation[i], 3);
#endif
    if (!isfinite(levels[i])) return false;
  }
  return true;
}

bool enose_add(enose_nose *nose, uint32_t now_ms, const float readings[ENOSE_READINGS]) {
  enose_memory *m = &nose->memory;
  keep_time(nose, now_ms);
  enose_status status;
  enose_plain_status(&status, ENOSE_WARMING_UP);
  int railed = 0;
  for (int r = 0; r < ENOSE_READINGS; r++) {
    const enose_problem problem = watch(&m->watches[r], r, readings[r]);
    status.faults[r] = (uint8_t)problem;
    if (problem != ENOSE_FINE) status.state = ENOSE_FAULT;
    if (problem == ENOSE_RAILED) railed++;
  }
  if (railed >= ENOSE_INPUTS && railed > 1) status.attention = ENOSE_ALL_RAILED;
  if (status.state == ENOSE_FAULT) {
    m->samples = 0;
    m->faulty = true;
    enose_reheat(nose);
    return enose_report(nose, &status, false);
  }

  float levels[ENOSE_INPUTS];
  if (!held_levels(m, levels)) return !m->reported && enose_report(nose, &status, false);
  m->samples += 1;
  for (int i = 0; i < ENOSE_INPUTS; i++) m->tick_mean[i] += (levels[i] - m->tick_mean[i]) / m->samples;
  if (!m->faulty && m->ages_ms[ENOSE_SINCE_TICK] < ENOSE_LEAST_TICK_MS) return false;
  m->samples = 0;
  m->faulty = false;
  const bool changed = enose_tick(nose, m->tick_mean);
  m->ages_ms[ENOSE_SINCE_TICK] = 0;
  return changed;
}
