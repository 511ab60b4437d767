// Follows clean air and the smells in it. The baseline follows weather and drift but never a smell. It can move towards
// cleaner air at once, and towards dirtier air only at the pace of weather, and only while the air is clean.
// The clean air of training is at level 0.
#include "enose_internal.h"

extern const float enose_threshold[ENOSE_INPUTS] ENOSE_FLASH;
// The mean response to each smell, of size 1, divided by the number of inputs.
extern const float enose_patterns[ENOSE_PATTERNS][ENOSE_INPUTS] ENOSE_FLASH;

float enose_mean_product(const float *a, const float *b) {
  float sum = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) sum += a[i] * b[i];
  return sum / ENOSE_INPUTS;
}

float enose_size(const float *a) { return sqrtf(enose_mean_product(a, a)); }

float enose_mean_of(const float *a) {
  float sum = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) sum += a[i];
  return sum / ENOSE_INPUTS;
}

void enose_add_scaled(float *sum, const float *a, float scale, const float *b) {
  for (int i = 0; i < ENOSE_INPUTS; i++) sum[i] = a[i] + scale * b[i];
}

void enose_divide(float *quotient, const float *a, float divisor) {
  for (int i = 0; i < ENOSE_INPUTS; i++) quotient[i] = a[i] / divisor;
}

float enose_size_of_sum(const float *a, float scale, const float *b) {
  float sum[ENOSE_INPUTS];
  enose_add_scaled(sum, a, scale, b);
  return enose_size(sum);
}

float enose_along_smell(const float *change) {
  float most = -INFINITY;
  for (int p = 0; p < ENOSE_PATTERNS; p++) {
    const float along = enose_dot_flash(change, enose_patterns[p], ENOSE_INPUTS);
    if (along > most) most = along;
  }
  return most;
}

static void copy(float *to, const float *from) { memcpy(to, from, ENOSE_INPUTS * sizeof *to); }

static void subtract(float *difference, const float *a, const float *b) { enose_add_scaled(difference, a, -1, b); }

// The largest |change| / limit.
static float excess_of(const float *change, const float *flash_limits) {
  float most = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    const float excess = fabsf(change[i]) / enose_flash_float(flash_limits + i);
    if (excess > most) most = excess;
  }
  return most;
}

// A first-order low-pass filter of the levels.
static void smooth(enose_memory *m, const float levels[ENOSE_INPUTS]) {
  const bool first = m->step_s == 0;
  m->step_s = first ? ENOSE_AIR_SMOOTH_S : enose_seconds(m, ENOSE_SINCE_TICK);
  if (first) copy(m->level, levels);
  const float share = 1 - expf(m->step_s / -ENOSE_AIR_SMOOTH_S);
  for (int i = 0; i < ENOSE_INPUTS; i++) m->level[i] += m->step[i] = (levels[i] - m->level[i]) * share;
}

// The slope is that of half a step ago, so the response is taken at that time too.
void enose_heading(const enose_memory *m, float drive[ENOSE_INPUTS]) {
  for (int i = 0; i < ENOSE_INPUTS; i++)
    drive[i] = m->response[i] + m->step[i] * (enose_flash_float(&enose_lag_s[i]) / m->step_s - 0.5f);
}

static bool settled(const enose_memory *m, enose_age age) { return enose_lasted(m, age, ENOSE_AIR_SETTLE_S); }

static void set_peak(enose_memory *m) {
  m->peak = m->size;
  m->ages_ms[ENOSE_SINCE_PEAK] = 0;
}

static void enter(enose_memory *m, uint8_t phase) {
  m->phase = phase;
  m->phase_is_new = false;
  m->ages_ms[ENOSE_SINCE_PHASE] = 0;
  set_peak(m);
}

static void enter_clean_air(enose_memory *m) {
  copy(m->residue, m->response);
  m->ages_ms[ENOSE_SINCE_CLEAN] = 0;
  enter(m, ENOSE_PHASE_CLEAN);
}

static bool is_cleaner_than_home(const enose_memory *m) {
  float away[ENOSE_INPUTS];
  subtract(away, m->level, m->home);
  return enose_along_smell(away) < 0;
}

// Takes the present levels as clean air.
static void adopt(enose_memory *m, bool keep_home) {
  copy(m->baseline, m->level);
  if (!keep_home) copy(m->home, m->level);
  memset(m->response, 0, sizeof m->response);
  m->size = 0;
  enter_clean_air(m);
}

void enose_wait_for_heaters(enose_memory *m) {
  enter(m, m->phase == ENOSE_PHASE_WARMING_UP ? ENOSE_PHASE_WARMING_UP : ENOSE_PHASE_REHEATING);
  m->phase_is_new = true;
}

void enose_mark_clean(enose_memory *m, bool at_once) {
  m->vouched = true;
  m->doubted = false;
  if (at_once) adopt(m, false);
  copy(m->reference, m->baseline);
}

// How far the baseline is from the reference towards a smell.
static float smell_in_baseline(const enose_memory *m) {
  float offset[ENOSE_INPUTS];
  subtract(offset, m->baseline, m->reference);
  const float along = enose_along_smell(offset);
  return along > fabsf(enose_mean_of(offset)) ? along : along / ENOSE_AIR_SMELL_OVER_DRIFT;
}

// Doubts a baseline that has crept towards a smell further than weather takes it.
static void review_baseline(enose_memory *m, float elapsed_s) {
  const float limit =
      m->doubted ? ENOSE_AIR_CLEARED * ENOSE_AIR_DRIFT_LIMIT : fmaxf(ENOSE_AIR_DRIFT_LIMIT, ENOSE_AIR_WEATHER);
  m->doubted = smell_in_baseline(m) > limit;
  if (m->doubted) return;
  const float share = fminf(elapsed_s / ENOSE_AIR_REFERENCE_S, 1);
  for (int i = 0; i < ENOSE_INPUTS; i++) m->reference[i] += (m->baseline[i] - m->reference[i]) * share;
}

static void warm_up(enose_memory *m, bool first) {
  if (first || excess_of(m->response, enose_noise) > 1) {
    set_peak(m);
    copy(m->baseline, m->level);
  }
  const bool too_long = enose_lasted(m, ENOSE_SINCE_PHASE, ENOSE_AIR_LONGEST_WARM_UP * ENOSE_AIR_SETTLE_S);
  if (ENOSE_AIR_STARTS_CLEAN || settled(m, ENOSE_SINCE_PEAK) || too_long) {
    adopt(m, false);
    memset(m->reference, 0, sizeof m->reference);
    m->doubted = !m->vouched && smell_in_baseline(m) > ENOSE_AIR_DRIFT_LIMIT;
    if (!m->doubted) copy(m->reference, m->level);
  }
}

// Whether the air has changed away from every smell, by a little or towards the clean air of training.
static bool is_cleaner(const enose_memory *m) {
  return enose_along_smell(m->response) < 0 &&
         (enose_size(m->level) < enose_size(m->baseline) || m->size < ENOSE_AIR_REACH);
}

static float weather_since_clean(const enose_memory *m) { return ENOSE_AIR_PACE * enose_seconds(m, ENOSE_SINCE_CLEAN); }

// Whether weather could have brought the levels here. It is slow, so this is not tried at each tick.
static bool is_weather(enose_memory *m) {
  if (!enose_lasted(m, ENOSE_SINCE_WEATHER, ENOSE_AIR_SETTLE_S / 2)) return false;
  m->ages_ms[ENOSE_SINCE_WEATHER] = 0;
  if (m->phase != ENOSE_PHASE_REHEATING && is_cleaner(m)) return true;
  const float away = enose_size_of_sum(m->level, -1, m->home);
  return (away < weather_since_clean(m) && away < ENOSE_AIR_REACH) ||
         (away < ENOSE_AIR_RETURNED * ENOSE_AIR_REACH && away < m->size / 2);
}

static void lower_residue(enose_memory *m) {
  bool all_lower = true;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    if (fabsf(m->response[i]) <= fabsf(m->residue[i])) {
      m->residue[i] = m->response[i];
    } else {
      all_lower = false;
    }
  }
  if (!all_lower || !(m->size > 0)) return;
  const float decay = -enose_mean_product(m->response, m->step) / (m->step_s * m->size * m->size);
  m->decay += (fminf(fmaxf(decay, 0), 1 / ENOSE_AIR_RISE_S) - m->decay) / 3;
}

static void follow_clean_air(enose_memory *m) {
  float away[ENOSE_INPUTS];
  lower_residue(m);
  subtract(away, m->level, m->home);
  const float allowed = weather_since_clean(m);
  enose_add_scaled(m->home, m->home, allowed / fmaxf(enose_size(away), allowed), away);
  subtract(away, is_cleaner_than_home(m) ? m->level : m->home, m->baseline);
  enose_add_scaled(m->baseline, m->baseline, 0.5f, away);
  m->ages_ms[ENOSE_SINCE_CLEAN] = 0;
  if (m->doubted) copy(m->home, m->baseline);
}

static void follow_smell(enose_memory *m, bool lasting) {
  enose_add_scaled(m->residue, m->residue, expf(-m->decay * m->step_s) - 1, m->residue);
  const float sunk = (m->peak - m->size) * expf(m->step_s / -(ENOSE_AIR_PEAK_MEMORY * ENOSE_AIR_RISE_S));
  m->peak = m->size + fmaxf(sunk, 0);
  if (m->size < (lasting ? ENOSE_AIR_FALLEN_LASTING : ENOSE_AIR_FALLEN) * m->peak) {
    copy(m->residue, m->response);
    m->decay = 0;
    enter(m, ENOSE_PHASE_FADING);
  }
}

static void fade(enose_memory *m) {
  if (m->phase == ENOSE_PHASE_FADING) {
    float rise[ENOSE_INPUTS];
    lower_residue(m);
    subtract(rise, m->response, m->residue);
    if (excess_of(rise, enose_threshold) > 1 && enose_along_smell(rise) > 0) {
      enter(m, ENOSE_PHASE_SMELL);
      return;
    }
  }
  if (m->size < ENOSE_AIR_STALLED * m->peak) {
    set_peak(m);
  } else if (enose_lasted(m, ENOSE_SINCE_PEAK, ENOSE_AIR_STALL * ENOSE_AIR_RISE_S) &&
             (m->size > ENOSE_AIR_REACH || m->phase == ENOSE_PHASE_REHEATING)) {
    memset(m->residue, 0, sizeof m->residue);
    enter(m, ENOSE_PHASE_SMELL);
  }
}

static void track(enose_memory *m, bool named, bool lasting) {
  const bool first = m->phase_is_new;
  if (first) enter(m, m->phase);
  subtract(m->response, m->level, m->baseline);
  if (m->phase == ENOSE_PHASE_WARMING_UP) {
    warm_up(m, first);
    return;
  }
  m->size = enose_size(m->response);
  const float excess = excess_of(m->response, enose_threshold);
  if (m->phase == ENOSE_PHASE_CLEAN) {
    if (excess > 1) {
      enter(m, is_cleaner(m) ? ENOSE_PHASE_FADING : ENOSE_PHASE_SMELL);
    } else if (enose_lasted(m, ENOSE_SINCE_CLEAN, ENOSE_AIR_SETTLE_S / 2)) {
      follow_clean_air(m);
    }
  } else if (m->phase == ENOSE_PHASE_REHEATING && !settled(m, ENOSE_SINCE_PHASE)) {
    m->peak = m->size;
  } else if (excess < ENOSE_AIR_CLEARED) {
    enter_clean_air(m);
  } else if (!named && settled(m, ENOSE_SINCE_PHASE) && is_weather(m)) {
    adopt(m, is_cleaner_than_home(m));
  } else if (m->phase == ENOSE_PHASE_SMELL) {
    follow_smell(m, lasting);
  } else {
    fade(m);
  }
}

void enose_follow_air(enose_memory *m, const float levels[ENOSE_INPUTS], bool named, bool lasting) {
  const bool was_clean = m->phase == ENOSE_PHASE_CLEAN;
  const float usual_s = m->step_s;
  smooth(m, levels);
  // After a hole in which the levels have jumped, the heaters are taken to have cooled.
  const bool hole = m->step_s > ENOSE_AIR_SETTLE_S && m->step_s > ENOSE_AIR_HOLE * usual_s;
  if (hole && enose_size(m->step) > ENOSE_AIR_JUMP * ENOSE_AIR_TYPICAL) enose_wait_for_heaters(m);
  track(m, named, lasting);
  if (m->phase != ENOSE_PHASE_CLEAN || (was_clean && !enose_lasted(m, ENOSE_SINCE_CHECK, ENOSE_CHECK_S))) return;
  review_baseline(m, was_clean ? enose_seconds(m, ENOSE_SINCE_CHECK) : 0);
  m->ages_ms[ENOSE_SINCE_CHECK] = 0;
  enose_check_baseline(m);
}
