// Turns one decision a tick into a verdict that comes early and then stands. The log odds of successive ticks of one
// class add up until they reach ENOSE_NEEDED. With no label after ENOSE_WAIT_S, the smell is unrecognised. A label
// falls when no tick has borne it out for ENOSE_HOLD_S.
#include "enose_internal.h"

void enose_withdraw(enose_decision *decision) {
  decision->recognised = false;
  decision->ppm = NAN;
  decision->novelty = INFINITY;
}

void enose_settle(enose_memory *m, const enose_decision *verdict) {
  m->has_verdict = verdict != NULL;
  if (verdict) m->verdict = *verdict;
  m->log_odds = m->doubt_s = 0;
}

bool enose_add_evidence(enose_memory *m, enose_decision *decision, float step_s, float ticks) {
  const bool named = m->has_verdict && m->verdict.recognised;
  if (named && decision->label == m->verdict.label && decision->novelty <= ENOSE_EVIDENCE_FAMILIAR) {
    enose_settle(m, decision->recognised ? decision : &m->verdict);
    return false;
  }
  m->doubt_s += step_s;
  if (decision->recognised) {
    const float log_odds = logf(decision->confidence / fmaxf(1 - decision->confidence, 1e-6f));
    const float weight = (log_odds - ENOSE_EVIDENCE_LEAST_LOG_ODDS) *
                         fminf((1 - decision->novelty) / (1 - ENOSE_EVIDENCE_TYPICAL), 1);
    if (decision->label != m->rival) m->log_odds = 0;
    m->rival = decision->label;
    m->log_odds += ticks * fmaxf(fminf(weight, ENOSE_EVIDENCE_MOST_PER_TICK), 0);
  } else {
    m->log_odds /= 2;
  }
  if (named && m->doubt_s < ENOSE_HOLD_S) return false;
  // A smell that stays has many chances to pass for another, so a later verdict needs more evidence.
  if (decision->recognised && m->log_odds >= (m->has_verdict ? 2 * ENOSE_NEEDED : ENOSE_NEEDED)) {
    enose_settle(m, decision);
    return true;
  }
  if (!named && (m->has_verdict || m->doubt_s < (decision->recognised ? 2 * ENOSE_WAIT_S : ENOSE_WAIT_S))) return false;
  m->verdict = *decision;
  m->has_verdict = true;
  enose_withdraw(&m->verdict);
  return true;
}
