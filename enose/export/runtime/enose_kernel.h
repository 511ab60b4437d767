// What the classifier and the regressor share: the scaler, and the distance of the RBF kernel.
#ifndef ENOSE_KERNEL_H
#define ENOSE_KERNEL_H

#include "enose_internal.h"

#define LANES 4
#define WHOLE_LANES (ENOSE_FEATURES / LANES * LANES)

// z[k] is the sum over s of weights[k][s] (features - mean)[sources[k][s]]. A dense scaler has no sources.
extern const float enose_mean[ENOSE_FEATURES] ENOSE_FLASH;
extern const int16_t enose_sources[ENOSE_FEATURES][ENOSE_SOURCES] ENOSE_FLASH;
extern const float enose_weights[ENOSE_FEATURES][ENOSE_SOURCES] ENOSE_FLASH;
extern const float enose_stretch[ENOSE_FEATURES] ENOSE_FLASH;

// False if a feature is missing or infinite.
static bool scale(const float features[ENOSE_FEATURES], float z[ENOSE_FEATURES]) {
  float centred[ENOSE_FEATURES];
  for (int k = 0; k < ENOSE_FEATURES; k++) centred[k] = features[k] - enose_flash_float(&enose_mean[k]);
  for (int k = 0; k < ENOSE_FEATURES; k++) {
#if ENOSE_DENSE
    z[k] = enose_dot_flash(centred, enose_weights[k], ENOSE_SOURCES);
#else
    z[k] = enose_dot_sparse(centred, enose_sources[k], enose_weights[k], ENOSE_SOURCES);
#endif
    if (!isfinite(z[k])) return false;
  }
  return true;
}

static inline float squared_gap(const float z[], const enose_number *vector, bool stretched, int k) {
  float gap = z[k] - enose_flash_number(vector + k, ENOSE_VECTOR_STEP);
#if ENOSE_CLASSES && ENOSE_STRETCHED
  if (stretched) gap *= enose_flash_float(&enose_stretch[k]);
#else
  (void)stretched;
#endif
  return gap * gap;
}

// |z - v|^2, or |stretch (z - v)|^2: the distance as it was before the scaler decorrelated the features.
static inline float squared_distance(const float z[ENOSE_FEATURES], const enose_number *vector, bool stretched) {
  float sum = 0;
  int k = 0;
#ifndef __OPTIMIZE_SIZE__
  // Four sums that do not wait for each other keep an FPU busy, and let the compiler use vector instructions.
  float sums[LANES] = {0};
  for (; k < WHOLE_LANES; k += LANES)
    for (int lane = 0; lane < LANES; lane++) sums[lane] += squared_gap(z, vector, stretched, k + lane);
  sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
#endif
  for (; k < ENOSE_FEATURES; k++) sum += squared_gap(z, vector, stretched, k);
  return sum;
}

#endif
