// The status that every live engine gives.
#include "enose_internal.h"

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

uint32_t enose_advance(enose_memory *m, uint32_t now_ms) {
  const uint32_t elapsed_ms = m->running ? now_ms - m->clock_ms : 0;
  m->clock_ms = now_ms;
  m->running = true;
  return elapsed_ms;
}

void enose_grow(uint32_t *age_ms, uint32_t elapsed_ms) {
  const uint32_t sum = *age_ms + elapsed_ms;
  *age_ms = sum < elapsed_ms ? UINT32_MAX : sum;
}
