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

bool enose_find_fault(enose_status *status) {
  for (int r = 0; r < ENOSE_READINGS; r++)
    if (status->faults[r] != ENOSE_FINE) status->state = ENOSE_FAULT;
  return status->state == ENOSE_FAULT;
}
