// Runs an inverse Volterra model on a stream. The values of a status are about the air of ENOSE_DELAY_STEPS ago.
#include "enose_internal.h"

extern const enose_range enose_ranges[ENOSE_INPUTS] ENOSE_FLASH;
extern const enose_output enose_outputs[ENOSE_VALUES] ENOSE_FLASH;
extern const enose_series enose_all_series[ENOSE_SERIES] ENOSE_FLASH;

// The filters cross the gap of a reset like any other, and there is no baseline.
void enose_reheat(enose_nose *nose) { (void)nose; }

bool enose_mark_clean_air(enose_nose *nose) {
  (void)nose;
  return false;
}

static enose_range range_of(int input) {
  enose_range range;
  enose_flash_copy(&range, &enose_ranges[input], sizeof range);
  return range;
}

// Gives the readings, with NAN for each that is not valid, and the faults of those that are used.
static void watch(enose_memory *m, const float readings[ENOSE_INPUTS], float inputs[ENOSE_INPUTS], uint8_t *faults) {
  float held[ENOSE_INPUTS];
  int flat = 0, unsound = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    const enose_problem problem = enose_watch_reading(&m->watches[i], i, readings[i]);
    faults[i] = (uint8_t)(problem == ENOSE_RAILED ? ENOSE_RESCALED : problem);
    held[i] = m->watches[i].held;
    inputs[i] = held[i] == readings[i] ? held[i] : NAN;
    flat += problem == ENOSE_FLAT;
  }
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    if (faults[i] == ENOSE_FLAT && 2 * flat >= ENOSE_INPUTS) faults[i] = ENOSE_FINE;  // still air on a quiet ADC
    unsound += faults[i] != ENOSE_FINE || !isfinite(held[i]);
  }
#if ENOSE_WATCHES_ACTIVITY
  if (!unsound) enose_watch_activity(m, held, faults);
#endif
  (void)unsound;
  for (int i = 0; i < ENOSE_INPUTS; i++)
    if (!range_of(i).used) faults[i] = ENOSE_FINE;
}

// Each value is the mean of its series. Those with a shorter dead time wait for the others. False if any is not known.
static bool estimate(enose_memory *m, const float inputs[ENOSE_INPUTS], float values[ENOSE_VALUES]) {
  float *states = m->states, *waiting = m->waiting;
  bool known = m->steps >= ENOSE_DELAY_STEPS;
  for (int v = 0, s = 0; v < ENOSE_VALUES; v++) {
    enose_output output;
    enose_series series;
    float mean = 0;
    enose_flash_copy(&output, &enose_outputs[v], sizeof output);
    for (int n = 0; n < output.series; n++, s++) {
      enose_flash_copy(&series, &enose_all_series[s], sizeof series);
      mean += enose_series_step(&series, inputs, states, &m->missed[s]) / output.series;
      states += series.channels * (series.size + 1);
    }
    if (mean < output.floor) mean = output.floor;
    for (int k = 0; k < output.wait; k++) waiting[k] = m->steps && k + 1 < output.wait ? waiting[k + 1] : mean;
    values[v] = waiting[0];
    waiting += output.wait;
    if (isnan(values[v])) known = false;
  }
  enose_grow(&m->steps, 1);
  return known;
}

static bool step(enose_nose *nose, const float inputs[ENOSE_INPUTS], const uint8_t *faults, float step_ms) {
  enose_memory *m = &nose->memory;
  enose_status status;
  float values[ENOSE_VALUES];
  const bool known = estimate(m, inputs, values), measuring = nose->status.state == ENOSE_MEASURING;
  m->unreported_ms += step_ms;
  enose_plain_status(&status, ENOSE_WARMING_UP);
  memcpy(status.faults, faults, sizeof status.faults);
  if (enose_find_fault(&status)) return enose_report(nose, &status, false);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    status.suspects[i] = range_of(i).used && fabsf(inputs[i] - range_of(i).middle) > range_of(i).reach;
    if (!status.suspects[i]) continue;
    status.state = ENOSE_UNRECOGNISED;
    status.attention = ENOSE_OUT_OF_REACH;
  }
  if (status.attention || !known) return (status.attention || !measuring) && enose_report(nose, &status, false);
  if (measuring && m->unreported_ms < ENOSE_REPORT_MS) return false;
  status.state = ENOSE_MEASURING;
  memcpy(status.values, values, sizeof values);
  m->unreported_ms = 0;
  return enose_report(nose, &status, true);
}

// Runs the steps of the model's even clock up to this sample, on interpolated inputs.
bool enose_add(enose_nose *nose, uint32_t now_ms, const float readings[ENOSE_READINGS]) {
  enose_memory *m = &nose->memory;
  const uint32_t elapsed_ms = enose_keep_time(m, now_ms);
  const float waited_ms = elapsed_ms > UINT32_MAX / 2 ? ENOSE_STEP_MS : (float)elapsed_ms;  // a clock that went back
  float valid[ENOSE_INPUTS], inputs[ENOSE_INPUTS];
  uint8_t faults[ENOSE_INPUTS];
  bool changed = false;
  watch(m, readings, valid, faults);
  m->late_ms = ENOSE_EVEN_CLOCK ? fminf(m->late_ms + waited_ms, ENOSE_STEP_LONGEST_GAP * ENOSE_STEP_MS) : 0;
  for (; m->late_ms >= -ENOSE_STEP_SNAP * ENOSE_STEP_MS; m->late_ms -= ENOSE_STEP_MS) {
    if (m->late_ms <= ENOSE_STEP_SNAP * ENOSE_STEP_MS) m->late_ms = 0;
    const float share = waited_ms > ENOSE_STEP_GAP_INTERVALS * ENOSE_STEP_MS ? NAN : m->late_ms / fmaxf(waited_ms, 1);
    for (int i = 0; i < ENOSE_INPUTS; i++)
      inputs[i] = m->late_ms == 0 ? valid[i] : valid[i] + (m->last[i] - valid[i]) * share;
    if (step(nose, inputs, faults, ENOSE_EVEN_CLOCK ? ENOSE_STEP_MS : waited_ms)) changed = true;
  }
  memcpy(m->last, valid, sizeof m->last);
  return changed;
}
