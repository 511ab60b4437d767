// An electronic nose in C99: raw readings in; state, label, confidence and ppm out. It uses no heap, and no library
// but libm. MIT licence.
//
//   static enose_nose nose;
//   enose_start(&nose);
//   for (;;) {
//     float readings[ENOSE_READINGS] = ...;  // in the order that enose_model.h lists
//     if (enose_add(&nose, milliseconds(), readings)) show(&nose.status);
//   }
#ifndef ENOSE_H
#define ENOSE_H

#include <stdbool.h>
#include <stdint.h>

#include "enose_model.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ENOSE_NO_LABEL (-1)

// Names are UTF-8. They stay in flash, so each is copied into `text`, which is returned. An unknown number gives "".
const char *enose_label_name(int label, char text[ENOSE_TEXT_BYTES]);
const char *enose_value_name(int value, char text[ENOSE_TEXT_BYTES]);
const char *enose_reading_name(int reading, char text[ENOSE_TEXT_BYTES]);

#if ENOSE_CLASSES

typedef struct {
  int label;  // the nearest class, even where the smell is not recognised; ENOSE_NO_LABEL if it is like none
  bool recognised;
  float confidence;  // the chance that the label is right, if the smell is one of the classes
  float ppm;         // NAN unless the smell is recognised, and the estimate can be trusted
  float novelty;     // how unlike the training exposures it is: it is recognised up to 1
  float margin;      // the label's worst decision value against any other class
} enose_decision;

#else

typedef struct {
  float values[ENOSE_VALUES];
  bool recognised;  // false if the features are too unlike those of training for the values to mean anything
  float novelty;    // it is recognised up to 1
} enose_decision;

#endif

#if ENOSE_FEATURES
// The decision on one vector of features. False, with nothing written, if one is missing or infinite.
bool enose_decide(const float features[ENOSE_FEATURES], enose_decision *decision);
#endif

#if ENOSE_LIVE

typedef enum {
  ENOSE_WARMING_UP,
  ENOSE_CLEAN_AIR,
  ENOSE_SAMPLING,
  ENOSE_DETECTED,
  ENOSE_UNRECOGNISED,
  ENOSE_RECOVERING,
  ENOSE_FAULT,
  ENOSE_MEASURING
} enose_state;

typedef enum { ENOSE_FINE, ENOSE_MISSING, ENOSE_RAILED, ENOSE_FLAT, ENOSE_UNRESPONSIVE, ENOSE_RESCALED } enose_problem;

// What the user should see to. Each is one bit.
typedef enum {
  ENOSE_OTHER_SCALE = 1 << 0,        // the readings are in other units than in training
  ENOSE_OTHER_BOARD = 1 << 1,        // clean air reads unlike in training: recalibrate
  ENOSE_SWAPPED = 1 << 2,            // two sensors seem to have changed places
  ENOSE_DEAD_SENSOR = 1 << 3,        // smells no longer move a sensor
  ENOSE_STARTED_IN_SMELL = 1 << 4,   // or one has crept in. If the air is clean, call enose_mark_clean_air
  ENOSE_LASTING_SMELL = 1 << 5,      // likewise; an unknown smell has stayed for an hour
  ENOSE_NEVER_RECOGNISED = 1 << 6,   // nothing has been like the training data since the start
  ENOSE_ALL_RAILED = 1 << 7,         // every sensor is out of range: check the supply
  ENOSE_FAILED_SENSOR = 1 << 8,      // a sensor disagrees with the others, smell after smell
  ENOSE_MANY_UNRECOGNISED = 1 << 9,  // if the model should know these smells, it has aged: recalibrate
  ENOSE_AGEING = 1 << 10,            // the responses have moved since training: recalibrate
  ENOSE_OUT_OF_REACH = 1 << 11       // the readings are unlike those of training, so values are withheld
} enose_attention;

typedef struct {
  enose_state state;
  int label;                       // ENOSE_NO_LABEL except in ENOSE_DETECTED
  int nearest;                     // ENOSE_NO_LABEL except in ENOSE_UNRECOGNISED
  float confidence, ppm;           // NAN except in ENOSE_DETECTED, where ppm may still be
  float intensity;                 // of a smell: 1 is that of a usual training exposure. Otherwise NAN
  uint16_t attention;              // the enose_attention bits that apply; 0 when all is well
  uint8_t faults[ENOSE_READINGS];  // in ENOSE_FAULT, the enose_problem of each reading
  bool suspects[ENOSE_READINGS];   // the readings that `attention` is about
#if ENOSE_VALUES
  float values[ENOSE_VALUES];  // NAN except in ENOSE_MEASURING
#endif
} enose_status;

#include "enose_memory.h"

// One nose. Read `status`, and leave the rest to the functions below.
typedef struct {
  enose_memory memory;
  enose_status status;
} enose_nose;

// Call this first. It forgets everything, the baseline included.
void enose_start(enose_nose *nose);

// Call this when the heaters have been off. The nose waits for them to settle, and keeps its baseline.
void enose_reheat(enose_nose *nose);

// 0 if this build gives the answers that Python gave at export; else the number of the first check that failed.
// It works in `nose`, to save RAM, so call enose_start afterwards.
int enose_self_test(enose_nose *nose);

// Takes in one sample, with NAN for a reading that failed. True if the status has changed, and for the first sample.
// `now_ms` may wrap. If it goes back, the nose waits as after enose_reheat.
bool enose_add(enose_nose *nose, uint32_t now_ms, const float readings[ENOSE_READINGS]);

// Takes the present air as clean, on the user's word. True if the status has changed.
bool enose_mark_clean_air(enose_nose *nose);

#if ENOSE_FEATURES
// The features behind the latest decision; NAN before the first.
void enose_features(const enose_nose *nose, float features[ENOSE_FEATURES]);
#endif

const char *enose_state_name(enose_state state, char text[ENOSE_TEXT_BYTES]);
const char *enose_problem_name(int problem, char text[ENOSE_TEXT_BYTES]);
// A few words for the lowest bit that is set.
const char *enose_attention_name(unsigned attention, char text[ENOSE_TEXT_BYTES]);

#else

// The decision on one heater scan, or one row of a table like that of training. False if a value is not valid.
bool enose_decide_row(const float row[ENOSE_READINGS], enose_decision *decision);

// 0 if this build gives the answers that Python gave at export; else the number of the first check that failed.
int enose_self_test(void);

#endif

#ifdef __cplusplus
}
#endif
#endif
