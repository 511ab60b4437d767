// The live classifier, tick by tick. It has four kinds: it tracks clean air or not, and it classifies each tick or
// whole windows. The compiler keeps only this model's.
#include "enose_internal.h"

void enose_classify_held(const enose_memory *m, enose_decision *decision) {
#if ENOSE_FINDS_FAILURES
  // In a small array a failed sensor is only named. The others alone would too often tell the wrong class.
  if (enose_classify(m->features, ENOSE_SENSORS < ENOSE_AGEING_MIN_TO_TRUST ? NULL : m->failed, decision)) return;
#else
  if (enose_classify(m->features, NULL, decision)) return;
#endif
  decision->label = ENOSE_NO_LABEL;
  enose_withdraw(decision);
}

#if ENOSE_WINDOWS
static void open_window(enose_memory *m, const float baseline[ENOSE_INPUTS]) {
  enose_window_start(m, baseline);
  m->has_window = true;
  m->look_steps = ENOSE_REPEATS && !m->has_verdict ? ENOSE_ENGINE_FIRST_LOOK : INFINITY;
}
#endif

#if ENOSE_TRACKS_AIR

#if ENOSE_WINDOWS

// Opens a window on a new smell, and withdraws a single window's label if the smell changes.
static void follow_smell(enose_memory *m, float step_s) {
  (void)step_s;
  m->intensity = m->size / ENOSE_AIR_TYPICAL;
  if (!m->has_window && (!m->has_verdict || ENOSE_REPEATS)) {
    open_window(m, m->baseline);
    m->window_residue = enose_size(m->residue);
  } else if (m->has_verdict && !ENOSE_REPEATS &&
             enose_size_of_sum(m->pattern, -1 / m->size, m->response) > ENOSE_ENGINE_WANDER) {
    enose_withdraw(&m->verdict);
    enose_settle(m, &m->verdict);
  }
}

#else

extern const float enose_residue_shares[ENOSE_TRIALS] ENOSE_FLASH;

// An earlier smell adds to a new one on some sensors, and is displaced by it on others. So several shares of its
// residue are taken off the drive, and the result that is most like a known smell is kept, as repaired. Returns how
// much the tick counts for.
static float weigh_trials(enose_memory *m, int trials, float drive[ENOSE_INPUTS], enose_decision *decision) {
  float whole[ENOSE_INPUTS], left[ENOSE_INPUTS], tried[ENOSE_INPUTS];
  float novelties[ENOSE_TRIALS];
  int labels[ENOSE_TRIALS];
  memcpy(whole, drive, sizeof whole);
  for (int i = 0; i < ENOSE_INPUTS; i++) left[i] = m->residue[i] * (enose_flash_float(&enose_lag_s[i]) * m->decay - 1);
  for (int trial = 0; trial < trials; trial++) {
    const float share = enose_flash_float(&enose_residue_shares[trial]);
    enose_decision other;
    enose_add_scaled(tried, whole, share, left);
    enose_judge(m, tried, &other);
    labels[trial] = other.label;
    novelties[trial] = other.novelty;
    if (trial && !(other.novelty < decision->novelty)) continue;
    *decision = other;
    memcpy(drive, tried, sizeof tried);
#if ENOSE_MENDS_PATTERNS
    enose_add_scaled(m->latest_drive, whole, share, left);
#endif
  }
  const float limit = fminf(ENOSE_ENGINE_RIVAL * decision->novelty, 1);
  for (int trial = 0; trial < trials; trial++)
    if (labels[trial] != decision->label && novelties[trial] <= limit) return 0;
  return trials > 1 ? 0.5f : 1;
}

// Once the response has settled, ppm comes from the mean drive. After the longest exposure of training, the last
// figure stands until the intensity changes.
static void measure_ppm(enose_memory *m, bool alone) {
  const float age_s = enose_seconds(m, ENOSE_SINCE_PHASE);
  if (age_s < ENOSE_PPM_FROM_S || !enose_lasted(m, ENOSE_SINCE_PPM, ENOSE_AIR_RISE_S)) return;
  m->ages_ms[ENOSE_SINCE_PPM] = 0;
  if (age_s <= ENOSE_PPM_UNTIL_S) {
    enose_decision decision;
    float drive[ENOSE_INPUTS];
    memcpy(drive, m->drive, sizeof drive);
    enose_judge(m, drive, &decision);
    enose_trust(m, &decision);
    m->ppm = alone && enose_is_named(m) && decision.label == m->verdict.label ? decision.ppm : NAN;
    m->ppm_intensity = m->intensity;
  } else if (enose_differ(m->intensity, m->ppm_intensity)) {
    m->ppm = NAN;
  }
}

// Classifies one tick, and adds that to the evidence.
static void judge_tick(enose_memory *m, float drive[ENOSE_INPUTS], bool overlaps, float step_s) {
  enose_decision decision;
  const float weight = weigh_trials(m, overlaps ? ENOSE_TRIALS : 1, drive, &decision);
  const bool first = !m->has_verdict;
  m->ages_ms[ENOSE_SINCE_JUDGED] = 0;
  m->latest = decision.label;
  m->has_latest = true;
  enose_trust(m, &decision);
  if (!enose_add_evidence(m, &decision, step_s, step_s / ENOSE_TICK_S * weight)) return;
  m->ages_ms[ENOSE_SINCE_VERDICT] = 0;
  m->ages_ms[ENOSE_SINCE_PPM] = UINT32_MAX;
  m->ppm = NAN;
  enose_check_response(m, drive, first);
}

// Follows where the response is heading, and takes the verdict and ppm from that. A fading smell changes pattern, so
// its ticks are no evidence.
static void follow_smell(enose_memory *m, float step_s) {
  float drive[ENOSE_INPUTS];
  enose_heading(m, drive);
  if (m->has_verdict && m->size < ENOSE_AIR_HOLDING * m->peak && enose_mean_product(m->response, m->step) < 0) return;
  if (enose_mean_product(drive, m->response) < ENOSE_AIR_HOLDING * m->size * m->size) return;
  enose_add_scaled(m->drive, m->drive, -1, drive);
  const float kept = m->has_latest ? expf(step_s / -(ENOSE_ENGINE_DRIVE_MEMORY * ENOSE_AIR_RISE_S)) : 0;
  enose_add_scaled(m->drive, drive, kept, m->drive);
  m->intensity = enose_size(m->drive) / ENOSE_AIR_TYPICAL;

  const float residue = enose_size(m->residue);
  if (!enose_is_named(m) || m->doubt_s > 0 || enose_lasted(m, ENOSE_SINCE_JUDGED, ENOSE_RECHECK_S))
    judge_tick(m, drive, residue > ENOSE_ENGINE_OVERLAP * m->size, step_s);
  if (ENOSE_GIVES_PPM) measure_ppm(m, residue <= ENOSE_ENGINE_SPOILS_PPM * m->size);
}

#endif

// Whether the smell has had one label for long, but for short dips.
static bool is_lasting(enose_memory *m) {
  const int spell = enose_is_named(m) ? m->verdict.label + 1 : 0;
  const bool gone = m->phase != ENOSE_PHASE_SMELL && !m->phase_is_new &&
                    enose_seconds(m, ENOSE_SINCE_PHASE) > ENOSE_ENGINE_DIP * ENOSE_AIR_RISE_S;
  if (gone || (spell && spell != m->spell)) {
    m->spell = spell;
    m->has_spell = true;
    m->ages_ms[ENOSE_SINCE_SPELL] = 0;
  }
  return m->has_spell && enose_lasted(m, ENOSE_SINCE_SPELL, ENOSE_ENGINE_SPELL * ENOSE_AIR_RISE_S);
}

static void track(enose_memory *m, const float levels[ENOSE_INPUTS], float step_s) {
  const uint8_t before = m->phase;
  // A response that fades sooner than this was a bad reading, unless it was recognised.
  const bool brief = !enose_lasted(m, ENOSE_SINCE_PHASE, ENOSE_AIR_RISE_S + ENOSE_ENGINE_GLITCH_TICKS * ENOSE_TICK_S);
  enose_follow_air(m, levels, enose_is_named(m), is_lasting(m));
  const bool clean = m->phase == ENOSE_PHASE_CLEAN, fading = m->phase == ENOSE_PHASE_FADING;
  if (m->phase == ENOSE_PHASE_REHEATING) {
    m->has_window = false;
  } else if (m->phase == ENOSE_PHASE_SMELL) {
    // A window cannot be taken again in the middle of a smell, so its verdict outlives a reset.
    const bool carries_on = (ENOSE_WINDOWS && before == ENOSE_PHASE_REHEATING) || (ENOSE_REPEATS && m->has_window);
    if (before != ENOSE_PHASE_SMELL && !carries_on) {
      enose_settle(m, NULL);
      m->has_latest = m->unresponsive = false;
    }
    follow_smell(m, step_s);
  } else if (!ENOSE_WINDOWS && fading && before == ENOSE_PHASE_SMELL && m->has_latest && !m->has_verdict) {
    if (brief) return;
    m->verdict.label = m->latest;
    enose_withdraw(&m->verdict);
    enose_settle(m, &m->verdict);
    m->ages_ms[ENOSE_SINCE_VERDICT] = 0;
  } else if (clean || (fading && !ENOSE_REPEATS)) {
    // A verdict stands long enough to be read, even if the smell has gone.
    if (m->has_verdict && enose_lasted(m, ENOSE_SINCE_VERDICT, ENOSE_AIR_SETTLE_S)) enose_settle(m, NULL);
    if (clean && (!ENOSE_REPEATS || enose_lasted(m, ENOSE_SINCE_PHASE, ENOSE_AIR_SETTLE_S))) m->has_window = false;
  }
}

bool enose_report_clean_air(enose_nose *nose) {
  enose_settle(&nose->memory, NULL);
  nose->memory.has_window = false;
  return enose_update_status(nose);
}

#endif

#if ENOSE_WINDOWS

static void judge_window(enose_memory *m) {
  enose_decision decision;
  enose_window_features(m);
  enose_classify_held(m, &decision);
#if ENOSE_TRACKS_AIR
  if (!ENOSE_REPEATS) {
    if (m->window_residue > ENOSE_ENGINE_SPOILS_WINDOW * m->size) enose_withdraw(&decision);
    enose_divide(m->pattern, m->response, m->size > 0 ? m->size : 1);
    enose_check_response(m, m->response, true);
  }
  enose_trust(m, &decision);
#endif
  enose_add_evidence(m, &decision, 0, 1);
  m->ppm = decision.ppm;
  m->ages_ms[ENOSE_SINCE_VERDICT] = 0;
  m->look_steps += 1;
}

static void fill_window(enose_memory *m, const float levels[ENOSE_INPUTS]) {
  const bool full = !enose_window_add(m, levels);
  if (full || enose_lasted(m, ENOSE_SINCE_WINDOW, m->look_steps * ENOSE_STEP_S)) judge_window(m);
  if (!full) return;
  m->has_window = false;
  if (ENOSE_TRACKS_AIR && !ENOSE_REPEATS) return;
  // With no clean air to track, the first tick of a window is its baseline, unless that tick is a smell.
  float baseline[ENOSE_INPUTS];
  for (int i = 0; i < ENOSE_INPUTS; i++) baseline[i] = m->traces[i].baseline;
  open_window(m, ENOSE_TRACKS_AIR || enose_is_named(m) ? baseline : levels);
  enose_window_add(m, levels);
}

#endif

bool enose_tick(enose_nose *nose, const float levels[ENOSE_INPUTS]) {
  enose_memory *m = &nose->memory;
#if ENOSE_TRACKS_AIR || !ENOSE_WINDOWS
  const float step_s = fminf(enose_seconds(m, ENOSE_SINCE_TICK), 2 * ENOSE_TICK_S);
#endif
#if ENOSE_TRACKS_AIR
  track(m, levels, step_s);
#elif ENOSE_WINDOWS
  if (!m->has_window) open_window(m, levels);
#else
  enose_decision decision;
  enose_level_features(m, levels);
  enose_classify_held(m, &decision);
  enose_add_evidence(m, &decision, step_s, 1);
  m->ppm = enose_is_named(m) && decision.label == m->verdict.label ? decision.ppm : NAN;
#endif
#if ENOSE_WINDOWS
  if (m->has_window) fill_window(m, levels);
#endif
  return enose_update_status(nose);
}
