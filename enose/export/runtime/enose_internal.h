// What the runtime's files share: how to read the model's tables from flash, and each file's functions.
#ifndef ENOSE_INTERNAL_H
#define ENOSE_INTERNAL_H

#include <math.h>
#include <string.h>

#include "enose.h"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "enose marks a missing reading with NAN, which -ffast-math and -Ofast do not honour"
#endif

#ifdef __AVR__
#include <avr/pgmspace.h>
#if ENOSE_TABLE_BYTES > ENOSE_AVR_TABLE_LIMIT
#error "this model's tables are beyond the reach of an AVR's flash pointers: export it with --board"
#endif
#define ENOSE_FLASH PROGMEM
#define enose_flash_copy memcpy_P
#define enose_flash_float(address) pgm_read_float(address)
#define enose_flash_uint8(address) pgm_read_byte(address)
#define enose_flash_int16(address) ((int16_t)pgm_read_word(address))
#define enose_flash_uint32(address) pgm_read_dword(address)
#else
#define ENOSE_FLASH
#define enose_flash_copy memcpy
#define enose_flash_float(address) (*(address))
#define enose_flash_uint8(address) (*(address))
#define enose_flash_int16(address) (*(address))
#define enose_flash_uint32(address) (*(address))
#endif

#define ENOSE_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

// enose_levels.c

// How a reading r becomes a level. Levels are taken against those of the training air: one near 0 keeps ten times
// the digits in a float that ln(ohms) would.
typedef enum {
  ENOSE_RESISTANCE,  // ln(gain r)
  ENOSE_DIVIDER,     // ln(gain (full - r) / r), where `full` is the reading with the whole supply across the load
  ENOSE_SOFT         // asinh(gain r) - origin, where the resistance is not known
} enose_kind;

typedef struct {
  float low, high;  // a reading is valid only strictly between these
  float gain, full;
  float origin;  // the level that this runtime calls 0
  enose_kind kind;
} enose_input;

extern const enose_input enose_inputs[ENOSE_INPUTS] ENOSE_FLASH;

float enose_asinh(float x);
float enose_origin(int input);
// NAN if the reading is missing, at a rail or overflowed.
float enose_level(int input, float reading);
// The sum of values[k] flash[k].
float enose_dot_flash(const float *values, const float *flash, int count);
// The sum of values[sources[k]] weights[k], where both tables are in flash.
float enose_dot_sparse(const float *values, const int16_t *sources, const float *weights, int count);

// enose_decide.c, enose_repair.c and enose_regress.c

#if ENOSE_FEATURES
// Vectors and their coefficients are floats or, to fit a small board, whole multiples of a step.
#if ENOSE_16_BITS
typedef int16_t enose_number;
#define enose_flash_number(address, step) ((step) * (float)enose_flash_int16(address))
#else
typedef float enose_number;
#define enose_flash_number(address, step) enose_flash_float(address)
#endif

// A run of vectors. A classifier's are of one class, and each row is a vector and then, for support vectors, one
// coefficient for each other class. The rest are landmarks, which count only for novelty. `terms` has one number a
// vector, which novelty needs.
typedef struct {
  const enose_number *rows;
  const float *terms;
  uint16_t count, label;
  bool supports;
} enose_block;
#endif

#if ENOSE_CLASSES
// ln ppm = offset + weights . features. A class with no curve has no weights.
typedef struct {
  const float *weights;
  float offset, low_ppm, high_ppm, max_novelty;
} enose_curve;

// As enose_decide, but a smell that is like none of the labels may count as recognised. `failed` marks the sensors
// that are known to have failed, or is NULL.
bool enose_classify(const float features[ENOSE_FEATURES], const bool *failed, enose_decision *decision);
#endif

#if ENOSE_CLASSES && ENOSE_REPAIRS
// For each feature, its sensor.
extern const int16_t enose_owners[ENOSE_FEATURES] ENOSE_FLASH;
// Gives the features as repaired, and marks the sensors that were.
void enose_repair(const float features[ENOSE_FEATURES], float repaired[ENOSE_FEATURES], bool marked[ENOSE_SENSORS]);
#endif

#if ENOSE_LIVE

// enose_watch.c

void enose_plain_status(enose_status *status, enose_state state);
// Makes this the nose's status if it is the first, if more than its numbers differ, or `anyway`. True if it did.
bool enose_report(enose_nose *nose, const enose_status *status, bool anyway);
// Makes the state ENOSE_FAULT if any reading has a problem, and says whether it did.
bool enose_find_fault(enose_status *status);

// The longest that a reading may be invalid, or stay the same. A valid one is between low and high, and not full scale.
typedef struct {
  uint32_t invalid_ms, still_ms;
  float low, high, full_scale;
} enose_limits;

float enose_seconds(const enose_memory *m, enose_age age);
bool enose_lasted(const enose_memory *m, enose_age age, float seconds);
void enose_grow(uint32_t *age_ms, uint32_t elapsed_ms);
// Advances every age, and returns the time since the last sample. More than UINT32_MAX / 2 means that it went back.
uint32_t enose_keep_time(enose_memory *m, uint32_t now_ms);
enose_problem enose_watch_reading(enose_watch *w, int r, float reading);
// Two running means, in which a sample weighs exp(-age) or exp(-age / quick_share).
void enose_add_to_trend(enose_trend *t, const float levels[ENOSE_INPUTS], float age, float quick_share);
// Marks as ENOSE_UNRESPONSIVE each sensor that was quiet when the others last moved.
void enose_watch_activity(enose_memory *m, const float levels[ENOSE_INPUTS], uint8_t faults[ENOSE_READINGS]);

#if !ENOSE_FEATURES

// enose_volterra.c and enose_series.c

typedef enum { ENOSE_LAGS, ENOSE_LAGUERRE_LINEAR, ENOSE_LAGUERRE_SQRT, ENOSE_LAGUERRE_LOG } enose_basis;

// Its channels are mixing (rescaled inputs - centre), and each has `size` states. Lags have no mixing.
typedef struct {
  const float *kernel, *centre, *mixing;
  float pole, gain;
  uint32_t span;  // the steps after which an input is forgotten
  int16_t channels, size, order;
  enose_basis basis;
} enose_series;

typedef struct {
  float floor;
  int16_t series, wait;
} enose_output;

typedef struct {
  float middle, reach;  // values are given while the reading is this near
  bool used;
} enose_range;

// `states` holds the series' states and then its latest channels, all NAN at the start. NAN if the inputs do not tell.
float enose_series_step(const enose_series *series, const float inputs[ENOSE_INPUTS], float *states, uint32_t *missed);

#else

// Each kind of model has one engine, which gives these. The first takes the mean levels of one tick, all
// finite, while ENOSE_SINCE_TICK still is the time since the last. True if the status has changed.
bool enose_tick(enose_nose *nose, const float levels[ENOSE_INPUTS]);
// Forgets the present smell, which the user has called clean air.
bool enose_report_clean_air(enose_nose *nose);

#if ENOSE_CLASSES

// enose_evidence.c

// Leaves the label as no more than the nearest class.
void enose_withdraw(enose_decision *decision);
// Replaces the verdict, with none if it is NULL, and starts the evidence afresh.
void enose_settle(enose_memory *m, const enose_decision *verdict);
// Takes in a decision that counts as so many ticks. True if the verdict has changed.
bool enose_add_evidence(enose_memory *m, enose_decision *decision, float step_s, float ticks);

// enose_engine.c

// A decision on the features that the nose holds. If they are not finite, the smell is like none of the labels.
void enose_classify_held(const enose_memory *m, enose_decision *decision);

// enose_patterns.c

// Decides on where a response is heading. If an input of it has to be repaired for that, it is left so.
void enose_judge(enose_memory *m, float drive[ENOSE_INPUTS], enose_decision *decision);
#if ENOSE_MENDS_PATTERNS
void enose_examine_drive(enose_memory *m, enose_disagreement *smell);
#endif

// enose_upkeep.c

void enose_review(enose_memory *m);
// Adds to the attention and the suspects.
void enose_describe_upkeep(const enose_memory *m, enose_status *status);

// enose_status.c

// Whether the verdict is a recognised smell.
bool enose_is_named(const enose_memory *m);
// Whether two figures differ by enough to be reported. NAN differs from every number.
bool enose_differ(float now, float then);
// Reports the status if it differs enough from the last, and says whether it did.
bool enose_update_status(enose_nose *nose);

#endif

// enose_features.c

#if ENOSE_WINDOWS
void enose_window_start(enose_memory *m, const float baseline[ENOSE_INPUTS]);
// False, with the tick left out, once the window is full.
bool enose_window_add(enose_memory *m, const float levels[ENOSE_INPUTS]);
void enose_window_features(enose_memory *m);
#elif !ENOSE_TRACKS_AIR
void enose_level_features(enose_memory *m, const float levels[ENOSE_INPUTS]);
#endif

#if ENOSE_TRACKS_AIR

// enose_detector.c

enum { ENOSE_PHASE_WARMING_UP, ENOSE_PHASE_REHEATING, ENOSE_PHASE_CLEAN, ENOSE_PHASE_SMELL, ENOSE_PHASE_FADING };

extern const float enose_noise[ENOSE_INPUTS] ENOSE_FLASH;
extern const float enose_lag_s[ENOSE_INPUTS] ENOSE_FLASH;

// These take one number an input. The size is the root mean square.
float enose_mean_product(const float *a, const float *b);
float enose_size(const float *a);
float enose_mean_of(const float *a);
void enose_add_scaled(float *sum, const float *a, float scale, const float *b);  // sum = a + scale b
void enose_divide(float *quotient, const float *a, float divisor);
float enose_size_of_sum(const float *a, float scale, const float *b);
// The size of a change along the smell that it is most like. It is negative for a change to cleaner air.
float enose_along_smell(const float *change);

// Where the response is heading: the response plus its slope times each input's time constant.
void enose_heading(const enose_memory *m, float drive[ENOSE_INPUTS]);
// Takes in one tick. `named` says that the present smell is recognised, so it cannot be weather. One that is
// `lasting` must fall further before it counts as fading, since plumes dip.
void enose_follow_air(enose_memory *m, const float levels[ENOSE_INPUTS], bool named, bool lasting);
// Takes the user's word that the air is clean: at once, or else for the first baseline.
void enose_mark_clean(enose_memory *m, bool at_once);
void enose_wait_for_heaters(enose_memory *m);

// enose_board.c

enum { ENOSE_BOARD_UNKNOWN, ENOSE_BOARD_SAME, ENOSE_BOARD_OTHER, ENOSE_BOARD_SWAPPED, ENOSE_BOARD_OTHER_SCALE };

void enose_check_baseline(enose_memory *m);
void enose_check_response(enose_memory *m, const float response[ENOSE_INPUTS], bool first);
// Takes from a decision what cannot be trusted on this board.
void enose_trust(const enose_memory *m, enose_decision *decision);
// Fills in the attention and the suspects; and the faults, if the state is ENOSE_FAULT.
void enose_describe_board(const enose_memory *m, enose_status *status);

#endif
#endif
#endif
#endif
