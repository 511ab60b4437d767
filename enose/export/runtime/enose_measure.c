// The live regressor. It measures all the time or, if it was trained on smells in clean air, while one is present.
#include "enose_internal.h"

static bool say(enose_nose *nose, enose_state state, uint16_t attention) {
  enose_status status;
  enose_plain_status(&status, state);
#if ENOSE_TRACKS_AIR
  enose_describe_board(&nose->memory, &status);
#endif
  if (!status.attention) status.attention = attention;
  return enose_report(nose, &status, false);
}

// Gives the values of the features that the nose holds.
static bool measure(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  enose_decision decision;
  enose_status status;
  if (nose->status.state == ENOSE_MEASURING && m->ages_ms[ENOSE_SINCE_REPORT] < ENOSE_REPORT_MS) return false;
  if (!enose_decide(m->features, &decision) || !decision.recognised)
    return say(nose, ENOSE_UNRECOGNISED, ENOSE_OUT_OF_REACH);
  enose_plain_status(&status, ENOSE_MEASURING);
  memcpy(status.values, decision.values, sizeof status.values);
  return enose_report(nose, &status, true);
}

#if ENOSE_TRACKS_AIR

bool enose_tick(enose_nose *nose, const float levels[ENOSE_INPUTS]) {
  enose_memory *m = &nose->memory;
  enose_follow_air(m, levels, nose->status.state == ENOSE_MEASURING, false);
  if (m->phase == ENOSE_PHASE_WARMING_UP || m->phase == ENOSE_PHASE_REHEATING) return say(nose, ENOSE_WARMING_UP, 0);
  if (m->board == ENOSE_BOARD_OTHER_SCALE) return say(nose, ENOSE_FAULT, 0);
  if (m->phase == ENOSE_PHASE_CLEAN) return say(nose, m->doubted ? ENOSE_UNRECOGNISED : ENOSE_CLEAN_AIR, 0);
  if (m->phase == ENOSE_PHASE_FADING) return say(nose, ENOSE_RECOVERING, 0);
  const bool strange = m->board == ENOSE_BOARD_OTHER || m->board == ENOSE_BOARD_SWAPPED;
  if (strange || enose_size(m->residue) > ENOSE_MEASURE_MAX_RESIDUE * m->size)
    return say(nose, m->attention ? ENOSE_UNRECOGNISED : ENOSE_SAMPLING, 0);
  if (!enose_lasted(m, ENOSE_SINCE_PHASE, ENOSE_AIR_RISE_S)) return say(nose, ENOSE_SAMPLING, 0);

  // The features are where each response is heading, and the response itself. A fading one cannot be measured.
  float drive[ENOSE_INPUTS], response[ENOSE_INPUTS];
  enose_heading(m, drive);
  enose_add_scaled(response, m->response, -0.5f, m->step);
  if (enose_mean_product(drive, response) < ENOSE_AIR_HOLDING * enose_mean_product(response, response))
    return false;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    m->features[2 * i] = drive[i];
    m->features[2 * i + 1] = response[i];
  }
  return measure(nose);
}

bool enose_report_clean_air(enose_nose *nose) { return say(nose, ENOSE_CLEAN_AIR, 0); }

#else

bool enose_tick(enose_nose *nose, const float levels[ENOSE_INPUTS]) {
  enose_level_features(&nose->memory, levels);
  return measure(nose);
}

#endif
