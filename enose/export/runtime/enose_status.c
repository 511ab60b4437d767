// What the live classifier says, from what it remembers.
#include "enose_internal.h"

// For each label, whether it means clean air.
extern const uint8_t enose_blanks[ENOSE_CLASSES] ENOSE_FLASH;

bool enose_is_named(const enose_memory *m) {
  const int label = m->verdict.label;
  return m->has_verdict && m->verdict.recognised && label >= 0 && !enose_flash_uint8(&enose_blanks[label]);
}

#if ENOSE_TRACKS_AIR

static enose_state state_of(const enose_memory *m) {
  if (m->phase == ENOSE_PHASE_WARMING_UP || m->phase == ENOSE_PHASE_REHEATING) return ENOSE_WARMING_UP;
  if (m->board == ENOSE_BOARD_OTHER_SCALE) return ENOSE_FAULT;
  if (!m->has_verdict && (m->phase == ENOSE_PHASE_SMELL || m->has_window)) return ENOSE_SAMPLING;
  if (!m->has_verdict && m->phase == ENOSE_PHASE_FADING) return ENOSE_RECOVERING;
  if (m->has_verdict && m->unresponsive)
    return m->attention & (ENOSE_DEAD_SENSOR | ENOSE_OTHER_SCALE) ? ENOSE_FAULT : ENOSE_UNRECOGNISED;
  if (enose_is_named(m)) return ENOSE_DETECTED;
  const bool blank = !m->has_verdict || (m->verdict.recognised && m->size <= ENOSE_BLANK_SIZE);
  return blank && !m->doubted ? ENOSE_CLEAN_AIR : ENOSE_UNRECOGNISED;
}

static void describe(enose_memory *m, enose_status *status) {
  enose_describe_board(m, status);
  if (status->state != ENOSE_UNRECOGNISED) return;
  if (m->doubted) {
    status->attention |= ENOSE_STARTED_IN_SMELL;
  } else if (enose_lasted(m, ENOSE_SINCE_PHASE, ENOSE_ENGINE_LASTING_S)) {
    status->attention |= ENOSE_LASTING_SMELL;
  }
}

#else

static enose_state state_of(const enose_memory *m) {
  if (!m->has_verdict) return ENOSE_SAMPLING;
  return enose_is_named(m) ? ENOSE_DETECTED : m->verdict.recognised ? ENOSE_CLEAN_AIR : ENOSE_UNRECOGNISED;
}

static void describe(enose_memory *m, enose_status *status) {
  if (status->state == ENOSE_DETECTED || status->state == ENOSE_CLEAN_AIR) m->ever_recognised = true;
  if (status->state == ENOSE_UNRECOGNISED && !m->ever_recognised) status->attention = ENOSE_NEVER_RECOGNISED;
}

#endif

bool enose_differ(float now, float then) {
  if (isnan(now) || isnan(then)) return !isnan(now) || !isnan(then);
  return now > ENOSE_ENGINE_REFRESH * then || then > ENOSE_ENGINE_REFRESH * now;
}

bool enose_update_status(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  enose_status status;
  enose_review(m);
  enose_plain_status(&status, state_of(m));
  describe(m, &status);
  if (!(status.attention & ENOSE_NEVER_RECOGNISED)) enose_describe_upkeep(m, &status);
  if (status.state == ENOSE_DETECTED) {
    status.label = m->verdict.label;
    status.confidence = m->verdict.confidence;
    status.ppm = m->ppm;
  } else if (status.state == ENOSE_UNRECOGNISED && m->has_verdict) {
    status.nearest = m->verdict.label;
  }
#if ENOSE_TRACKS_AIR
  if (m->has_verdict && (status.state == ENOSE_DETECTED || status.state == ENOSE_UNRECOGNISED))
    status.intensity = m->intensity;
#endif
  // The first ppm is news. Any other figure waits, so that a sniff makes few statuses.
  const enose_status *old = &nose->status;
  const bool in_doubt = m->doubt_s > 0 && m->has_verdict && m->verdict.recognised;
  const bool refresh = enose_lasted(m, ENOSE_SINCE_REPORT, ENOSE_ENGINE_REFRESH_S) && !in_doubt &&
                       (enose_differ(status.intensity, old->intensity) || enose_differ(status.ppm, old->ppm));
  return enose_report(nose, &status, refresh || (isnan(old->ppm) && !isnan(status.ppm)));
}
