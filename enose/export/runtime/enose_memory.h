// What a nose remembers between samples. It is private, and in a header only so that you can allocate a nose.
// Single numbers come first, since an AVR reaches the first 64 bytes of a struct with less code.
#ifndef ENOSE_MEMORY_H
#define ENOSE_MEMORY_H

// Every time is an age in milliseconds that stops at UINT32_MAX, so none loses precision or wraps after months.
typedef enum {
  ENOSE_SINCE_REPORT,
  ENOSE_SINCE_ACTIVITY,
  ENOSE_SINCE_FIRST_ACTIVITY,
#if ENOSE_FEATURES
  ENOSE_SINCE_TICK,
  ENOSE_SINCE_PHASE,
  ENOSE_SINCE_PEAK,
  ENOSE_SINCE_CLEAN,  // the baseline last followed the air
  ENOSE_SINCE_VERDICT,
  ENOSE_SINCE_CHECK,
  ENOSE_SINCE_PPM,
  ENOSE_SINCE_JUDGED,
  ENOSE_SINCE_SPELL,
  ENOSE_SINCE_WINDOW,
  ENOSE_SINCE_WEATHER,
#endif
  ENOSE_AGES
} enose_age;

typedef struct {
  float held;  // the last valid reading
  uint32_t invalid_ms, still_ms;
} enose_watch;

typedef struct {
  float quick_weight, slow_weight, quick[ENOSE_INPUTS], slow[ENOSE_INPUTS];
} enose_trend;

#if ENOSE_WINDOWS

#define ENOSE_KEEPS_QUARTERS \
  (ENOSE_AT_FIRST_QUARTER >= 0 || ENOSE_AT_LAST_QUARTER >= 0 || ENOSE_AT_EARLY_RISE >= 0 || ENOSE_AT_LATE_RISE >= 0)
#define ENOSE_KEEPS_SLOPES \
  (ENOSE_AT_MEAN_SLOPE >= 0 || ENOSE_AT_TYPICAL_SLOPE >= 0 || ENOSE_AT_MEAN_BEND >= 0 || ENOSE_AT_TYPICAL_BEND >= 0)

// Running sums over one input's changes. A change is the mean level in a time step, less the baseline.
typedef struct {
  float baseline, step_sum;
#if ENOSE_KEEPS_QUARTERS
  float quarter_sum[4];
#endif
#if ENOSE_KEEPS_SLOPES
  float last_change, last_slope;
  float slope_sum, slope_log_sum, bend_sum, bend_log_sum;
#endif
#if ENOSE_AT_LOWEST >= 0
  float lowest;
#endif
#if ENOSE_AT_HIGHEST >= 0
  float highest;
#endif
#if ENOSE_AT_LEVEL >= 0
  float change_sum;
#endif
} enose_trace;

typedef struct {
  float ticks;  // in the present step
  uint8_t step;
  uint8_t steps, last_step, quarter_steps[4];  // of the earlier steps that had a tick
} enose_progress;

#endif

#if ENOSE_CLASSES && ENOSE_FINDS_FAILURES
// What repair made of one smell.
typedef struct {
  int label;
  int lost;                    // the input that had lost its gain, or -1
  bool sure;                   // whether the smell, once repaired, is clearly of that label
  bool marked[ENOSE_SENSORS];  // the sensors that disagreed with the rest
} enose_disagreement;
#endif

typedef struct {
#if ENOSE_TRACKS_AIR
  uint8_t phase, board;
  bool phase_is_new;  // its time starts with the next tick
  bool doubted;       // the first baseline looked like a smell, and still does
  bool vouched;       // the user has said that the air is clean
  bool unresponsive;  // a sensor has ignored the present smell
  bool has_latest, has_spell;
  uint8_t attention;  // what the latest check of the board found
  int latest;         // the label of the latest tick of this smell
  int spell;          // 1 more than the label since ENOSE_SINCE_SPELL, or 0 for none
  float size;         // of the response
  float peak;         // the peak size in a smell; the size at ENOSE_SINCE_PEAK while it fades
  float decay;        // of the residue, per second
  float step_s;       // 0 before the first tick
  float intensity, ppm_intensity;
#endif
#if ENOSE_CLASSES
  bool has_verdict, ever_recognised;
  enose_decision verdict;
  int rival;
  float log_odds, doubt_s, ppm;
#endif
  bool running, reported, faulty, has_window;
  uint32_t clock_ms, ages_ms[ENOSE_AGES];
  enose_watch watches[ENOSE_READINGS];
#if ENOSE_FEATURES
  float samples, tick_mean[ENOSE_INPUTS];
  float features[ENOSE_FEATURES];
#else
  uint32_t steps, missed[ENOSE_SERIES];
  float late_ms;  // how long ago the next step of the model's even clock was due
  float unreported_ms, last[ENOSE_INPUTS];
  float states[ENOSE_STATES], waiting[ENOSE_WAITING];
#endif
#if ENOSE_WATCHES_ACTIVITY
  enose_trend activity_trend;
  float activity[ENOSE_INPUTS];
  bool dead[ENOSE_INPUTS];
#endif
#if ENOSE_TRACKS_AIR
  float level[ENOSE_INPUTS], step[ENOSE_INPUTS];  // smoothed, and its latest change
  float baseline[ENOSE_INPUTS], response[ENOSE_INPUTS];
  float home[ENOSE_INPUTS];     // follows clean air at the pace of weather; the baseline is never dirtier than this
  float residue[ENOSE_INPUTS];  // what is left of earlier smells
  float reference[ENOSE_INPUTS];  // the clean air of the last few days, or else of training
#if ENOSE_WINDOWS
  float pattern[ENOSE_INPUTS];  // at a single window's verdict
#else
  float drive[ENOSE_INPUTS];  // a running mean of where the response is heading
#endif
  int swapped[2];
  uint8_t strikes[ENOSE_INPUTS];
#endif
#if ENOSE_WINDOWS
  float window_residue;
  float look_steps;  // the age at which the window next gives an early verdict
  enose_progress progress;
  enose_trace traces[ENOSE_INPUTS];
#endif
#if ENOSE_CLASSES
  bool had_verdict;
  uint8_t verdicts;
  uint16_t ageing;
  int reviewed;
  float novelties[ENOSE_VERDICTS];  // of the latest smells, the newest first; INFINITY if it was not recognised
#if ENOSE_FINDS_FAILURES
  uint8_t examined;
  bool failed[ENOSE_SENSORS];
  enose_disagreement smells[ENOSE_EXAMINED];
#endif
#if ENOSE_MENDS_PATTERNS
  float latest_drive[ENOSE_INPUTS];
#endif
#endif
#if ENOSE_RUNNING_MEANS
  enose_trend level_trend;
#endif
} enose_memory;

#endif
