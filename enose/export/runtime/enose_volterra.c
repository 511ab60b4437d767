// Runs an inverse Volterra model on a stream. The values of a status are about the air of ENOSE_DELAY_STEPS ago.
#include "enose_internal.h"

extern const enose_range enose_ranges[ENOSE_INPUTS] ENOSE_FLASH;
extern const enose_output enose_outputs[ENOSE_VALUES] ENOSE_FLASH;
extern const enose_series enose_all_series[ENOSE_SERIES] ENOSE_FLASH;

void enose_start(enose_nose *nose) {
  enose_memory *m = &nose->memory;
  memset(m, 0, sizeof *m);
  enose_plain_status(&nose->status, ENOSE_WARMING_UP);
  for (int i = 0; i < ENOSE_INPUTS; i++) m->last_step[i] = NAN;
  for (int k = 0; k < ENOSE_STATES; k++) m->states[k] = NAN;
}

// The filters cross the gap of a reset like any other, and there is no baseline.
void enose_reheat(enose_nose *nose) { (void)nose; }

bool enose_mark_clean_air(enose_nose *nose) {
  (void)nose;
  return false;
}

// Fills in the faults, and the suspects that have left the fitted range. An input that is far outside becomes NAN.
static void watch(enose_memory *m, float inputs[ENOSE_INPUTS], enose_status *status) {
  int flat = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    enose_grow(&m->still_steps[i], 1);
    if (inputs[i] != m->last_step[i]) m->still_steps[i] = 0;
    m->last_step[i] = inputs[i];
    flat += m->still_steps[i] > ENOSE_FLAT_STEPS;
  }
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    enose_range range;
    enose_flash_copy(&range, &enose_ranges[i], sizeof range);
    if (!range.used) continue;
    const float x = inputs[i], off = fabsf(x - (range.low + range.high) / 2) / (range.high - range.low);
    const bool rescaled =
        range.low > 0 && (x < range.low / ENOSE_STEP_RESCALED || x > range.high * ENOSE_STEP_RESCALED);
    enose_grow(&m->bad_steps[i], 1);
    if (off <= ENOSE_STEP_FAR && !rescaled) {
      m->bad_steps[i] = 0;
    } else {
      inputs[i] = NAN;
    }
    if (m->still_steps[i] > ENOSE_FLAT_STEPS && 2 * flat < ENOSE_INPUTS) status->faults[i] = ENOSE_FLAT;
    if (m->bad_steps[i] > (uint32_t)ENOSE_STEP_PATIENCE_STEPS)
      status->faults[i] = isnan(x) ? ENOSE_MISSING : ENOSE_RESCALED;
    if (status->faults[i] != ENOSE_FINE) status->state = ENOSE_FAULT;
    status->suspects[i] = off > ENOSE_STEP_STRAY;
  }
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

static bool step(enose_nose *nose, float inputs[ENOSE_INPUTS], float step_ms) {
  enose_memory *m = &nose->memory;
  enose_status status;
  float values[ENOSE_VALUES];
  enose_plain_status(&status, ENOSE_WARMING_UP);
  watch(m, inputs, &status);
  m->unreported_ms += step_ms;
  const bool measuring = nose->status.state == ENOSE_MEASURING;
  if (estimate(m, inputs, values) && status.state != ENOSE_FAULT) {
    if (measuring && m->unreported_ms < ENOSE_REPORT_MS) return false;
    status.state = ENOSE_MEASURING;
    memcpy(status.values, values, sizeof values);
    for (int i = 0; i < ENOSE_INPUTS; i++)
      if (status.suspects[i]) status.attention = ENOSE_EXTRAPOLATED;
  } else {
    if (measuring && status.state != ENOSE_FAULT) return false;
    memset(status.suspects, false, sizeof status.suspects);
  }
  m->unreported_ms = 0;
  return enose_report(nose, &status, status.state == ENOSE_MEASURING);
}

// Runs the steps of the model's even clock up to this sample, on interpolated inputs.
bool enose_add(enose_nose *nose, uint32_t now_ms, const float readings[ENOSE_READINGS]) {
  enose_memory *m = &nose->memory;
  const uint32_t elapsed_ms = enose_advance(m, now_ms);
  const float waited_ms = elapsed_ms > UINT32_MAX / 2 ? ENOSE_STEP_MS : (float)elapsed_ms;  // a clock that went back
  float inputs[ENOSE_INPUTS];
  bool changed = false;
  m->late_ms = ENOSE_EVEN_CLOCK ? fminf(m->late_ms + waited_ms, ENOSE_STEP_LONGEST_GAP * ENOSE_STEP_MS) : 0;
  for (; m->late_ms >= -ENOSE_STEP_SNAP * ENOSE_STEP_MS; m->late_ms -= ENOSE_STEP_MS) {
    if (m->late_ms <= ENOSE_STEP_SNAP * ENOSE_STEP_MS) m->late_ms = 0;
    const float share = waited_ms > ENOSE_STEP_GAP_INTERVALS * ENOSE_STEP_MS ? NAN : m->late_ms / fmaxf(waited_ms, 1);
    for (int i = 0; i < ENOSE_INPUTS; i++)
      inputs[i] = m->late_ms == 0 ? readings[i] : readings[i] + (m->last[i] - readings[i]) * share;
    if (step(nose, inputs, ENOSE_EVEN_CLOCK ? ENOSE_STEP_MS : waited_ms)) changed = true;
  }
  memcpy(m->last, readings, sizeof m->last);
  return changed;
}
