// Replaces the features of a sensor that disagrees with the others by what they predict for it.
#include "enose_internal.h"

// The residuals r = residuals (x - mean) are each feature less what the other sensors predict. A sensor's misfit is
// r . metric r over its own features, and it disagrees where that is above 1.
extern const float enose_repair_mean[ENOSE_FEATURES] ENOSE_FLASH;
extern const float enose_residuals[ENOSE_FEATURES][ENOSE_FEATURES] ENOSE_FLASH;
extern const int16_t enose_metric_sources[ENOSE_FEATURES][ENOSE_METRIC_SOURCES] ENOSE_FLASH;
extern const float enose_metric[ENOSE_FEATURES][ENOSE_METRIC_SOURCES] ENOSE_FLASH;

void enose_repair(const float features[ENOSE_FEATURES], float repaired[ENOSE_FEATURES], bool marked[ENOSE_SENSORS]) {
  memcpy(repaired, features, ENOSE_FEATURES * sizeof *repaired);
  memset(marked, 0, ENOSE_SENSORS * sizeof *marked);
  for (int round = 0; round < ENOSE_REPAIRS; round++) {
    float centred[ENOSE_FEATURES], residuals[ENOSE_FEATURES], misfits[ENOSE_SENSORS] = {0};
    for (int k = 0; k < ENOSE_FEATURES; k++) centred[k] = repaired[k] - enose_flash_float(&enose_repair_mean[k]);
    for (int k = 0; k < ENOSE_FEATURES; k++)
      residuals[k] = enose_dot_flash(centred, enose_residuals[k], ENOSE_FEATURES);
    for (int k = 0; k < ENOSE_FEATURES; k++)
      misfits[enose_flash_int16(&enose_owners[k])] +=
          residuals[k] * enose_dot_sparse(residuals, enose_metric_sources[k], enose_metric[k], ENOSE_METRIC_SOURCES);

    int worst = -1;
    for (int s = 0; s < ENOSE_SENSORS; s++)
      if (!marked[s] && misfits[s] > (worst < 0 ? 1 : misfits[worst])) worst = s;
    if (worst < 0) return;
    marked[worst] = true;
    for (int k = 0; k < ENOSE_FEATURES; k++)
      if (enose_flash_int16(&enose_owners[k]) == worst) repaired[k] -= residuals[k];
  }
}
