// What a run of verdicts says about the nose itself: a sensor has failed, or the model has aged.
#include "enose_internal.h"

#if ENOSE_FINDS_FAILURES

// Whether a sensor disagrees in most of the latest smells. Repairing it must also make sense of two labels, since an
// unknown smell upsets the same sensor each time too. One that has failed stays so while it disagrees at times.
static bool has_failed(const enose_memory *m, int sensor) {
  int count = 0, lost = 0, labels = 0;
  for (int n = 0; n < m->examined; n++) {
    int alike = 0, explained = 0;
    bool first_of_label = true;
    for (int k = 0; k < m->examined; k++) {
      if (m->smells[k].label != m->smells[n].label) continue;
      if (k < n) first_of_label = false;
      alike++;
      explained += m->smells[k].sure && m->smells[k].marked[sensor];
    }
    labels += first_of_label && 2 * explained >= alike;
    count += m->smells[n].marked[sensor];
    lost += m->smells[n].lost == sensor;
  }
  const bool often =
      count >= (int)ENOSE_AGEING_MIN_DISAGREEMENTS && (float)count >= ENOSE_AGEING_FAILED_SHARE * m->examined;
  return (often && labels > 1) || lost > 1 || (m->failed[sensor] && count > 1);
}

static void examine(enose_memory *m) {
  enose_disagreement *smell = m->smells;
  memmove(smell + 1, smell, sizeof m->smells - sizeof *smell);
  if (m->examined < ENOSE_EXAMINED) m->examined++;
#if ENOSE_MENDS_PATTERNS
  enose_examine_drive(m, smell);
#else
  float repaired[ENOSE_FEATURES];
  bool all[ENOSE_SENSORS];
  enose_decision decision;
  memset(all, true, sizeof all);
  enose_repair(m->features, repaired, smell->marked);
  const bool made = enose_classify(m->features, all, &decision);
  smell->label = made ? decision.label : ENOSE_NO_LABEL;
  smell->sure = made && decision.confidence > ENOSE_AGEING_SURE;
  smell->lost = -1;
#endif
  for (int s = 0; s < ENOSE_SENSORS; s++) {
    const bool failed = has_failed(m, s);
    if (failed != m->failed[s]) m->verdicts = 0;  // the sensor explains those that were not recognised
    m->failed[s] = failed;
  }
}

#endif

static uint16_t ageing(const enose_memory *m) {
  int rejected = 0, moved = 0;
  float below = 0, above = INFINITY;  // the novelties nearest to the limit on either side
  for (int n = 0; n < m->verdicts; n++) {
    const float novelty = m->novelties[n];
    rejected += !isfinite(novelty);
    if (novelty > ENOSE_AGEING_MOVED_NOVELTY) {
      moved++;
      above = fminf(above, novelty);
    } else {
      below = fmaxf(below, novelty);
    }
  }
  if (rejected >= (int)ENOSE_AGEING_MIN_REJECTIONS && (float)rejected >= ENOSE_AGEING_REJECTED_SHARE * m->verdicts)
    return ENOSE_MANY_UNRECOGNISED;
  const bool median_moved =
      2 * moved == m->verdicts ? below + above > 2 * ENOSE_AGEING_MOVED_NOVELTY : 2 * moved > m->verdicts;
  return m->verdicts >= (int)ENOSE_AGEING_MIN_SMELLS && median_moved ? ENOSE_AGEING : 0;
}

void enose_review(enose_memory *m) {
  // It is the first verdict of each smell that counts. With no clean air between smells, that is each change of label.
  const bool new_smell = m->has_verdict && (!m->had_verdict || (!ENOSE_TRACKS_AIR && m->verdict.label != m->reviewed));
  m->had_verdict = m->has_verdict;
  m->reviewed = m->verdict.label;
  if (!new_smell) return;
  for (int n = ENOSE_VERDICTS - 1; n > 0; n--) m->novelties[n] = m->novelties[n - 1];
  m->novelties[0] = m->verdict.novelty;
  if (m->verdicts < ENOSE_VERDICTS) m->verdicts++;
#if ENOSE_FINDS_FAILURES
  examine(m);
#endif
  m->ageing = ageing(m);
}

void enose_describe_upkeep(const enose_memory *m, enose_status *status) {
  status->attention |= m->ageing;
#if ENOSE_FINDS_FAILURES
  for (int i = 0; i < ENOSE_INPUTS; i++) {
#if ENOSE_MENDS_PATTERNS
    if (!m->failed[i]) continue;
#else
    if (!m->failed[enose_flash_int16(&enose_owners[i * (ENOSE_FEATURES / ENOSE_INPUTS)])]) continue;
#endif
    status->attention |= ENOSE_FAILED_SENSOR;
    status->suspects[i] = true;
  }
#endif
}
