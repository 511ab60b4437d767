// One step of one Volterra series: a polynomial in its states, which are delayed inputs or Laguerre filters of them.
#include "enose_internal.h"

// The terms are the products x[i] x[j] x[k] with i <= j <= k, where x[0] is 1 and the states follow.
static float polynomial(const enose_series *series, const float *states) {
  const int count = series->channels * series->size;
  const float *kernel = series->kernel;
  float sum = 0;
  for (int i = 0; i <= (series->order > 2 ? count : 0); i++) {
    for (int j = i; j <= (series->order > 1 ? count : 0); j++) {
      float inner = j ? 0 : enose_flash_float(kernel++);
      const int first = j ? j - 1 : 0;
      inner += enose_dot_flash(states + first, kernel, count - first);
      kernel += count - first;
      sum += (i ? states[i - 1] : 1) * (j ? states[j - 1] : 1) * inner;
    }
  }
  return sum;
}

static float rescale(float x, enose_basis basis) {
  if (basis == ENOSE_LAGUERRE_SQRT) return x < 0 ? -sqrtf(-x) : sqrtf(x);
  return basis == ENOSE_LAGUERRE_LOG ? logf(x) : x;
}

// L0(t) = a L0(t-1) + gain v(t), and Lk(t) = a Lk(t-1) + L(k-1)(t-1) - a L(k-1)(t).
static void filter(const enose_series *series, float *states, float channel) {
  float added = series->gain * channel;
  for (int k = 0; k < series->size; k++) {
    const float before = states[k];
    states[k] = series->pole * before + added;
    added = before - series->pole * states[k];
  }
}

float enose_series_step(const enose_series *series, const float inputs[ENOSE_INPUTS], float *states, uint32_t *missed) {
  float centred[ENOSE_INPUTS], channels[ENOSE_CHANNELS], *last = states + series->channels * series->size;
  for (int i = 0; i < ENOSE_INPUTS; i++)
    centred[i] = rescale(inputs[i], series->basis) - enose_flash_float(series->centre + i);
  if (series->basis == ENOSE_LAGS) {
    for (int i = 0; i < ENOSE_INPUTS; i++) {
      float *line = states + i * series->size;
      for (int k = series->size - 1; k > 0; k--) line[k] = line[k - 1];
      line[0] = centred[i];
    }
    return polynomial(series, states);
  }

  for (int c = 0; c < series->channels; c++) {
    channels[c] = enose_dot_flash(centred, series->mixing + c * ENOSE_INPUTS, ENOSE_INPUTS);
    if (isfinite(channels[c])) continue;
    enose_grow(missed, 1);
    return NAN;
  }
  for (int c = 0; c < series->channels; c++) {
    float *own = states + c * series->size;
    if (isnan(last[c])) {  // the filters start as if the first input had always been there
      for (int k = 0; k < series->size; k++) own[k] = channels[c] * series->gain / (1 - series->pole);
    } else {  // and cross a gap on a straight line
      for (uint32_t left = *missed < series->span ? *missed : series->span; left > 0; left--)
        filter(series, own, channels[c] + (last[c] - channels[c]) * ((float)left / ((float)*missed + 1)));
      filter(series, own, channels[c]);
    }
    last[c] = channels[c];
  }
  *missed = 0;
  return polynomial(series, states);
}
