// Runs exported code over 32-bit words, and prints its answers as lines of hexadecimal words.
// The first word says what the rest are.
#include <string.h>

#include "enose_internal.h"
#include "ports.h"

enum { STREAM, FEATURES, ROWS, NAMES };
enum { NOTHING, MARK_CLEAN_AIR, REHEAT };  // what is done after a sample

static void put_float(float value) {
  uint32_t word;
  memcpy(&word, &value, 4);
  put(word);
}

static inline void put_floats(const float *values, int count) {
  for (int k = 0; k < count; k++) put_float(values[k]);
}

static void put_text(const char *text) {
  while (*text) put((unsigned char)*text++);
  put_letter('\n');
}

#if ENOSE_FEATURES
static void put_decision(bool made, const enose_decision *d) {
  if (made) {
#if ENOSE_CLASSES
    put_float((float)d->label);
    put_float(d->recognised);
    put_float(d->confidence);
    put_float(d->ppm);
    put_float(d->novelty);
    put_float(d->margin);
#else
    put_floats(d->values, ENOSE_VALUES);
    put_float(d->novelty);
#endif
  }
  put_letter('\n');
}
#endif

#if ENOSE_LIVE
static enose_nose nose;

static void put_status(uint32_t row) {
  const enose_status *s = &nose.status;
  const float head[] = {(float)row, (float)s->state, (float)s->label, (float)s->nearest,
                        s->confidence, s->ppm, s->intensity, (float)s->attention};
  put_floats(head, ENOSE_COUNT(head));
  for (int r = 0; r < ENOSE_READINGS; r++) put_float(s->faults[r]);
  for (int r = 0; r < ENOSE_READINGS; r++) put_float(s->suspects[r]);
#if ENOSE_VALUES
  put_floats(s->values, ENOSE_VALUES);
#endif
#if ENOSE_FEATURES
  float features[ENOSE_FEATURES];
  enose_features(&nose, features);
  put_floats(features, ENOSE_FEATURES);
#endif
  put_letter('\n');
}

static void follow(void) {
  uint32_t now_ms, then;
  float readings[ENOSE_READINGS];
  enose_start(&nose);
  for (uint32_t row = 0; get(&now_ms, 1) && get(&then, 1) && get(readings, ENOSE_READINGS); row++) {
    if (enose_add(&nose, now_ms, readings)) put_status(row);
    if (then == MARK_CLEAN_AIR && enose_mark_clean_air(&nose)) put_status(row);
    if (then == REHEAT) enose_reheat(&nose);
  }
}
#endif

static void put_names(void) {
  char text[ENOSE_TEXT_BYTES];
  for (int label = -1; label <= ENOSE_CLASSES; label++) put_text(enose_label_name(label, text));
  for (int v = 0; v < ENOSE_VALUES; v++) put_text(enose_value_name(v, text));
  for (int r = 0; r < ENOSE_READINGS; r++) put_text(enose_reading_name(r, text));
#if ENOSE_LIVE && !defined(__AVR__)
  for (int state = 0; state <= ENOSE_MEASURING; state++) put_text(enose_state_name((enose_state)state, text));
  for (int problem = 1; problem <= ENOSE_RESCALED; problem++) put_text(enose_problem_name(problem, text));
  for (int bit = 0; bit < 16; bit++) put_text(enose_attention_name(1u << bit, text));
#endif
}

int main(void) {
  uint32_t job = NAMES;
  open_ports();
#if ENOSE_LIVE
  put((uint32_t)enose_self_test(&nose));
#else
  put((uint32_t)enose_self_test());
#endif
  put_letter('\n');
  get(&job, 1);
#if ENOSE_FEATURES
  float values[ENOSE_FEATURES];
  enose_decision decision;
  while (job == FEATURES && get(values, ENOSE_FEATURES)) put_decision(enose_decide(values, &decision), &decision);
#endif
#if ENOSE_LIVE
  if (job == STREAM) follow();
#else
  while (job == ROWS && get(values, ENOSE_READINGS)) put_decision(enose_decide_row(values, &decision), &decision);
#endif
  if (job == NAMES) put_names();
  halt();
  return 0;
}
