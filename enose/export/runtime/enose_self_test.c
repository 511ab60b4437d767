// Compares this build with the answers that Python gave at export. Leave the file out if you do not call it.
#include "enose_internal.h"

#define TOLERANCE 0.002f

#include "enose_self_test_cases.h"

static bool close_to(float value, float expected) {
  return isnan(expected) ? isnan(value) : fabsf(value - expected) <= TOLERANCE * (1 + fabsf(expected));
}

static bool decides(int n) {
  float features[ENOSE_FEATURES];
  enose_decision got, expected;
  enose_flash_copy(features, case_features[n], sizeof features);
  enose_flash_copy(&expected, &case_decisions[n], sizeof expected);
  return enose_decide(features, &got) && got.label == expected.label && got.recognised == expected.recognised &&
         close_to(got.confidence, expected.confidence) && close_to(got.ppm, expected.ppm) &&
         close_to(got.novelty, expected.novelty) && close_to(got.margin, expected.margin);
}

static int first_wrong_decision(void) {
  for (int n = 0; n < ENOSE_COUNT(case_decisions); n++)
    if (!decides(n)) return n + 1;
  return 0;
}

#if ENOSE_LIVE

static bool follows_sniff(enose_nose *nose) {
  enose_start(nose);
  for (int n = 0; n < ENOSE_COUNT(sniff_ms); n++) {
    float readings[ENOSE_READINGS];
    enose_flash_copy(readings, sniff_readings[n], sizeof readings);
    enose_add(nose, enose_flash_uint32(&sniff_ms[n]), readings);
    if (nose->status.state != enose_flash_uint32(&sniff_states[n])) return false;
  }
  // With a sensor close to a rail, the exposure may have ended in a fault, as it did in Python.
  if (nose->status.state != ENOSE_DETECTED && nose->status.state != ENOSE_UNRECOGNISED) return true;
  float features[ENOSE_FEATURES];
  enose_features(nose, features);
  for (int k = 0; k < ENOSE_FEATURES; k++)
    if (!close_to(features[k], enose_flash_float(&sniff_features[k]))) return false;
  return true;
}

int enose_self_test(enose_nose *nose) {
  const int wrong = first_wrong_decision();
  return wrong ? wrong : follows_sniff(nose) ? 0 : ENOSE_COUNT(case_decisions) + 1;
}

#else

int enose_self_test(void) { return first_wrong_decision(); }

#endif
