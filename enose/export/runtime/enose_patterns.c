// The decision on where a response is heading. With the classifier's own patterns at hand, a failed input is repaired:
// the drive is compared with each of them by angle, leaving out one input at a time. If it matches far better without
// an input, the best match says what that input should have read.
#include "enose_internal.h"

// For each label, the largest response that is recognised: saturated sensors look all alike.
extern const float enose_largest_sizes[ENOSE_CLASSES] ENOSE_FLASH;

// The features are the pattern, which is the drive divided by its size, and the logarithm of that size.
static void classify(enose_memory *m, const float drive[ENOSE_INPUTS], enose_decision *decision) {
  const float size = enose_size(drive) + 1e-9f;
  enose_divide(m->features, drive, size);
  m->features[ENOSE_INPUTS] = logf(size);
  enose_classify_held(m, decision);
  const float excess = decision->label < 0 ? 0 : size / enose_flash_float(&enose_largest_sizes[decision->label]);
  if (excess <= 1) return;
  const float novelty = fmaxf(decision->novelty, excess);
  enose_withdraw(decision);
  decision->novelty = novelty;
}

#if ENOSE_MENDS_PATTERNS

// Of length 1, with their classes.
extern const float enose_known_patterns[ENOSE_KNOWN_PATTERNS][ENOSE_INPUTS] ENOSE_FLASH;
extern const int16_t enose_known_classes[ENOSE_KNOWN_PATTERNS] ENOSE_FLASH;

typedef struct {
  int input;
  float gain;  // what the input read, over what it should have; 1 unless it is clearly the cause of the mismatch
  bool clear;  // whether the other inputs are enough to tell the class
} mending;

// The squared sine of the angle between the drive and a known pattern, without input k, or with all if k is -1.
// `scale` is the multiple of the pattern that fits best. Summing what is left over keeps the digits of a small angle.
static float miss(const float drive[ENOSE_INPUTS], int pattern, int k, float *scale) {
  float known[ENOSE_INPUTS], product = 0, length = 1e-12f, size = 1e-12f, left = 0;
  enose_flash_copy(known, enose_known_patterns[pattern], sizeof known);
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    if (i == k) continue;
    product += known[i] * drive[i];
    length += known[i] * known[i];
    size += drive[i] * drive[i];
  }
  *scale = product / length;
  if (!(product > 0)) return 1;
  for (int i = 0; i < ENOSE_INPUTS; i++)
    if (i != k) left += (drive[i] - *scale * known[i]) * (drive[i] - *scale * known[i]);
  return left / size;
}

// The least miss among the patterns that are not of class `but`, and which pattern has it.
static float least_miss(const float drive[ENOSE_INPUTS], int k, int but, int *best) {
  float least = INFINITY, scale;
  for (int pattern = 0; pattern < ENOSE_KNOWN_PATTERNS; pattern++) {
    if (enose_flash_int16(&enose_known_classes[pattern]) == but) continue;
    const float found = miss(drive, pattern, k, &scale);
    if (!(found < least)) continue;
    least = found;
    *best = pattern;
  }
  return least + (k < 0 ? 0 : 1e-6f);
}

// Replaces the `failed` input or, if that is -1, the one without which the drive matches best.
static mending mend(const float drive[ENOSE_INPUTS], int failed, float mended[ENOSE_INPUTS]) {
  mending found = {failed < 0 ? 0 : failed, 1, false};
  float least = INFINITY, scale;
  int best = 0, pattern = 0;
  for (int k = 0; k < ENOSE_INPUTS; k++) {
    const float without = failed < 0 || k == failed ? least_miss(drive, k, -1, &pattern) : INFINITY;
    if (!(without < least)) continue;
    least = without;
    best = pattern;
    found.input = k;
  }
  const int k = found.input;
  miss(drive, best, k, &scale);
  memcpy(mended, drive, ENOSE_INPUTS * sizeof *mended);
  mended[k] = scale * enose_flash_float(&enose_known_patterns[best][k]);
  const float rival = least_miss(drive, k, enose_flash_int16(&enose_known_classes[best]), &pattern);
  found.clear = fminf(rival, 1) > ENOSE_MEND_BETTER * least;
  if (least_miss(drive, -1, -1, &pattern) > ENOSE_MEND_BETTER * least && mended[k] != 0)
    found.gain = drive[k] / mended[k];
  return found;
}

void enose_examine_drive(enose_memory *m, enose_disagreement *smell) {
  float mended[ENOSE_INPUTS];
  enose_decision decision;
  const mending found = mend(m->latest_drive, -1, mended);
  classify(m, mended, &decision);
  memset(smell->marked, false, sizeof smell->marked);
  smell->marked[found.input] = !(found.gain > ENOSE_MEND_AGED && found.gain < 1 / ENOSE_MEND_AGED);
  smell->label = decision.label;
  smell->sure = decision.recognised && decision.confidence > ENOSE_AGEING_SURE;
  smell->lost = smell->sure && found.gain < ENOSE_MEND_LOST ? found.input : -1;
}

void enose_judge(enose_memory *m, float drive[ENOSE_INPUTS], enose_decision *decision) {
  float mended[ENOSE_INPUTS];
  int failed = -1;
  for (int i = ENOSE_INPUTS - 1; i >= 0; i--)
    if (m->failed[i]) failed = i;
  if (failed >= 0) {
    const bool clear = mend(drive, failed, mended).clear;
    classify(m, mended, decision);
    if (!clear) decision->confidence = 0.5f;  // even odds are no evidence
  } else {
    // An input that has lost most of its gain is repaired at once: unknown smells seldom look like that.
    enose_decision other;
    classify(m, drive, decision);
    if (decision->recognised) return;
    const mending found = mend(drive, -1, mended);
    if (!(found.gain < ENOSE_MEND_LOST && found.clear)) return;
    classify(m, mended, &other);
    if (!other.recognised) return;
    *decision = other;
  }
  memcpy(drive, mended, sizeof mended);
}

#else

void enose_judge(enose_memory *m, float drive[ENOSE_INPUTS], enose_decision *decision) { classify(m, drive, decision); }

#endif
