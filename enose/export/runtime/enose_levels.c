// Raw readings to levels, the logarithmic scale on which baselines and features are defined; and shared arithmetic.
#include "enose_internal.h"

// avr-libc has no asinh. Near 0 the logarithm would lose digits, so a series stands in for it there.
float enose_asinh(float x) {
  const float size = fabsf(x), square = x * x;
  if (size < 0.125f) return x * (1 - square * (1.0f / 6 - square * (3.0f / 40 - square * (5.0f / 112))));
  const float value = logf(size < 4096 ? size + sqrtf(square + 1) : 2 * size);
  return x < 0 ? -value : value;
}

float enose_origin(int input) { return enose_flash_float(&enose_inputs[input].origin); }

float enose_level(int input, float reading) {
  enose_input in;
  enose_flash_copy(&in, &enose_inputs[input], sizeof in);
  const bool overflowed = reading >= ENOSE_OVERFLOW_FROM && reading <= ENOSE_OVERFLOW_TO;
  if (overflowed || !(reading > in.low && reading < in.high)) return NAN;
  const float value = in.gain * (in.kind == ENOSE_DIVIDER ? (in.full - reading) / reading : reading);
  const float level = ENOSE_ANY_SOFT && in.kind == ENOSE_SOFT ? enose_asinh(value) - in.origin : logf(value);
  return isfinite(level) ? level : NAN;
}

float enose_dot_flash(const float *values, const float *flash, int count) {
  float sum = 0;
  for (int k = 0; k < count; k++) sum += values[k] * enose_flash_float(flash + k);
  return sum;
}

float enose_dot_sparse(const float *values, const int16_t *sources, const float *weights, int count) {
  float sum = 0;
  for (int k = 0; k < count; k++) sum += values[enose_flash_int16(sources + k)] * enose_flash_float(weights + k);
  return sum;
}

#if !ENOSE_LIVE
bool enose_decide_row(const float row[ENOSE_READINGS], enose_decision *decision) {
  float features[ENOSE_FEATURES];
  for (int i = 0; i < ENOSE_INPUTS; i++) features[i] = enose_level(i, row[i]) + enose_origin(i);
  return enose_decide(features, decision);
}
#endif
