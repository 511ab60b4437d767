// What the runtime's files share: the layout of the model's tables, and how to read them from flash.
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
#define enose_flash_uint16(address) pgm_read_word(address)
#define enose_flash_uint32(address) pgm_read_dword(address)
#else
#define ENOSE_FLASH
#define enose_flash_copy memcpy
#define enose_flash_float(address) (*(address))
#define enose_flash_uint16(address) (*(address))
#define enose_flash_uint32(address) (*(address))
#endif

#define ENOSE_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

// How a reading r becomes a level. Resistances are taken against the one in the training air: a level near 0 keeps
// ten times the digits in a float that ln(ohms) would.
typedef enum {
  ENOSE_RESISTANCE,  // ln(gain r)
  ENOSE_DIVIDER,     // ln(gain (full - r) / r), where `full` is the reading with the whole supply across the load
  ENOSE_SOFT         // asinh(gain r), where the resistance is not known
} enose_kind;

typedef struct {
  float low, high;  // a reading is valid only strictly between these
  float gain, full;
  float origin;  // the level that this runtime calls 0
  enose_kind kind;
} enose_input;

// A run of vectors of one class. Each row is a vector, its product with enose_discount, and then, for support
// vectors, one coefficient for each other class. The rest are landmarks, which count only for novelty.
typedef struct {
  const float *rows;
  uint16_t count, label;
  bool supports;
} enose_block;

// ln ppm = offset + weights . z. A class with no curve has no weights.
typedef struct {
  const float *weights;
  float offset, low_ppm, high_ppm;
} enose_curve;

extern const enose_input enose_inputs[ENOSE_INPUTS] ENOSE_FLASH;
// The scaled features are z[k] = sum over s of weights[k][s] (features - mean)[sources[k][s]].
extern const float enose_mean[ENOSE_FEATURES] ENOSE_FLASH;
extern const uint16_t enose_sources[ENOSE_FEATURES][ENOSE_SOURCES] ENOSE_FLASH;
extern const float enose_weights[ENOSE_FEATURES][ENOSE_SOURCES] ENOSE_FLASH;
extern const float enose_stretch[ENOSE_FEATURES] ENOSE_FLASH;
extern const float enose_discount[ENOSE_FEATURES] ENOSE_FLASH;
extern const float enose_intercepts[ENOSE_PAIRS] ENOSE_FLASH;
extern const enose_block enose_blocks[ENOSE_BLOCKS] ENOSE_FLASH;
extern const enose_curve enose_curves[ENOSE_CLASSES] ENOSE_FLASH;
extern const char enose_label_names[ENOSE_CLASSES][ENOSE_LABEL_BYTES] ENOSE_FLASH;
extern const char enose_reading_names[ENOSE_READINGS][ENOSE_READING_BYTES] ENOSE_FLASH;

float enose_asinh(float x);
// NAN if the reading is missing, at a rail or overflowed.
float enose_level(int input, float reading);

#if ENOSE_LIVE

// The longest that a reading may be invalid, or stay the same; and how long it must have stayed the same for a
// window that did not move it to be refused.
typedef struct {
  uint32_t invalid_ms, still_ms, unmoved_ms;
} enose_patience;

// Where the circuit is not known, the rails that training suggests: a reading up to the first, or equal to the second.
typedef struct {
  float floor, full_scale;  // NAN for none
} enose_rail;

extern const enose_patience enose_patiences[ENOSE_READINGS] ENOSE_FLASH;
extern const enose_rail enose_rails[ENOSE_INPUTS] ENOSE_FLASH;
// The sign of each input's responses; 0 where they went both ways, or it gave none.
extern const float enose_direction[ENOSE_INPUTS] ENOSE_FLASH;
extern const float enose_per_threshold[ENOSE_INPUTS] ENOSE_FLASH;
extern const uint32_t enose_step_ends_ms[ENOSE_STEPS] ENOSE_FLASH;
#if ENOSE_COMPENSATED
// Per input, a, b and c of a h + b t + c h t, where h and t are humidity and temperature less their centres.
extern const float enose_compensation[ENOSE_INPUTS][3] ENOSE_FLASH;
#endif

// The levels must be finite. The caller keeps the detector's ages.
void enose_detector_add(enose_detector *detector, uint32_t elapsed_ms, const float levels[ENOSE_INPUTS]);

// These pass over a level that is NAN.
void enose_baseline_start(enose_baseline *air, uint32_t age_ms);
void enose_baseline_add(enose_baseline *air, const float levels[ENOSE_INPUTS]);
void enose_window_start(enose_window *window, const float baseline[ENOSE_INPUTS]);
// False, with the sample left out, once the window is full.
bool enose_window_add(enose_window *window, const float levels[ENOSE_INPUTS]);

#endif
#endif
