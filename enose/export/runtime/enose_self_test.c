// Compares this build with the answers that Python gave at export. Leave the file out if you do not call it.
#include "enose_internal.h"
#include "enose_self_test_cases.h"

#define TOLERANCE \
  0.002f  // of the answer, plus as much of ENOSE_TEST_SCALE, since it may be a small difference of large sums

static bool close_to(float value, const float *flash) {
  const float expected = enose_flash_float(flash);
  return isnan(expected) ? isnan(value) : fabsf(value - expected) <= TOLERANCE * (ENOSE_TEST_SCALE + fabsf(expected));
}

#if ENOSE_FEATURES

static bool decides(int n) {
  float features[ENOSE_FEATURES];
  enose_decision got;
  enose_flash_copy(features, case_features[n], sizeof features);
  if (!enose_decide(features, &got)) return false;
#if ENOSE_CLASSES
  const float answers[] = {(float)got.label, got.confidence, got.ppm, got.novelty, got.margin};
#else
  const float *answers = got.values;
#endif
  for (int k = 0; k < ENOSE_COUNT(case_answers[n]); k++)
    if (!close_to(answers[k], &case_answers[n][k])) return false;
  return true;
}

static int first_wrong_decision(void) {
  for (int n = 0; n < ENOSE_COUNT(case_answers); n++)
    if (!decides(n)) return n + 1;
  return 0;
}

#else
#define first_wrong_decision() 0
#endif

#if ENOSE_LIVE

#define STREAM_CHECK 100

// The first number that the status has. Every step from the readings on goes into it.
static float telling_number(const enose_status *status) {
#if ENOSE_VALUES
  return status->values[0];
#else
  return isnan(status->intensity) ? status->confidence : status->intensity;
#endif
}

int enose_self_test(enose_nose *nose) {
  const int wrong = first_wrong_decision();
  if (wrong) return wrong;
  enose_start(nose);
  for (int n = 0; n < ENOSE_COUNT(stream_ms); n++) {
    float readings[ENOSE_READINGS];
    enose_flash_copy(readings, stream_readings[n], sizeof readings);
    const uint32_t now_ms = enose_flash_uint32(&stream_ms[n]);
    for (uint32_t k = 0; k < ENOSE_STREAM_REPEATS; k++) enose_add(nose, now_ms + k * (uint32_t)ENOSE_PERIOD_MS, readings);
    if (nose->status.state != enose_flash_uint8(&stream_states[n])) return STREAM_CHECK + n;
    if (!close_to(telling_number(&nose->status), &stream_numbers[n])) return STREAM_CHECK + n;
  }
  return 0;
}

#else

int enose_self_test(void) { return first_wrong_decision(); }

#endif
