// The front end of the live classifier and regressor: faulty readings, ticks, resets and the user's word on clean air.
#include "enose_internal.h"

#define HUMIDITY ENOSE_INPUTS
#define TEMPERATURE (ENOSE_INPUTS + 1)

void enose_features(const enose_nose *nose, float features[ENOSE_FEATURES]) {
  memcpy(features, nose->memory.features, sizeof nose->memory.features);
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

static bool report_fault(enose_nose *nose, const enose_status *status) {
  nose->memory.samples = 0;
  nose->memory.faulty = true;
  enose_reheat(nose);
  return enose_report(nose, status, false);
}

bool enose_add(enose_nose *nose, uint32_t now_ms, const float readings[ENOSE_READINGS]) {
  enose_memory *m = &nose->memory;
  if (enose_keep_time(m, now_ms) > UINT32_MAX / 2) enose_reheat(nose);
  enose_status status;
  enose_plain_status(&status, ENOSE_WARMING_UP);
  int railed = 0;
  for (int r = 0; r < ENOSE_READINGS; r++) {
    status.faults[r] = (uint8_t)enose_watch_reading(&m->watches[r], r, readings[r]);
    railed += status.faults[r] == ENOSE_RAILED;
  }
  if (railed >= ENOSE_INPUTS && railed > 1) status.attention = ENOSE_ALL_RAILED;
  if (enose_find_fault(&status)) return report_fault(nose, &status);

  float levels[ENOSE_INPUTS];
  if (!held_levels(m, levels)) return !m->reported && enose_report(nose, &status, false);
  m->samples += 1;
  for (int i = 0; i < ENOSE_INPUTS; i++) m->tick_mean[i] += (levels[i] - m->tick_mean[i]) / m->samples;
  if (!m->faulty && m->ages_ms[ENOSE_SINCE_TICK] < ENOSE_LEAST_TICK_MS) return false;
  m->samples = 0;
  m->faulty = false;
#if ENOSE_WATCHES_ACTIVITY
  enose_watch_activity(m, m->tick_mean, status.faults);
  if (enose_find_fault(&status)) return report_fault(nose, &status);
#endif
  const bool changed = enose_tick(nose, m->tick_mean);
  m->ages_ms[ENOSE_SINCE_TICK] = 0;
  return changed;
}

void enose_reheat(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  m->has_window = false;
#if ENOSE_TRACKS_AIR
  if (m->board == ENOSE_BOARD_SWAPPED || m->board == ENOSE_BOARD_OTHER_SCALE) {  // that may just have been mended
    m->board = ENOSE_BOARD_UNKNOWN;
    m->phase = ENOSE_PHASE_WARMING_UP;
    m->doubted = m->vouched = false;
    m->decay = m->step_s = 0;
  }
  enose_wait_for_heaters(m);
#endif
}

bool enose_mark_clean_air(enose_nose *nose) {
#if ENOSE_TRACKS_AIR
  enose_memory *m = &nose->memory;
  const bool at_once = m->phase != ENOSE_PHASE_WARMING_UP && !m->faulty;
  enose_mark_clean(m, at_once);
  if (!at_once) return false;
  enose_check_baseline(m);
  return enose_report_clean_air(nose);
#else
  (void)nose;
  return false;
#endif
}
