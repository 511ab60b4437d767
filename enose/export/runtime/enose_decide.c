// From features to a decision: a one-against-one RBF SVM, with confidence, novelty and concentration.
#include "enose_kernel.h"

#define CLASSES ENOSE_SVM_CLASSES
#define LEAST_DISTANCE 1e-12f  // rounding can take that of a training exposure below zero

extern const float enose_discount[ENOSE_FEATURES] ENOSE_FLASH;
extern const float enose_intercepts[ENOSE_PAIRS] ENOSE_FLASH;
extern const enose_block enose_blocks[ENOSE_BLOCKS] ENOSE_FLASH;
extern const int16_t enose_labels[CLASSES] ENOSE_FLASH;

// The place of two classes' duel among (0, 1), (0, 2), ..., (1, 2), ...
static int pair(int a, int b) {
  const int first = a < b ? a : b, second = a < b ? b : a;
  return first * (2 * CLASSES - first - 1) / 2 + second - first - 1;
}

// Adds a block's coefficient * exp(-gamma |z - v|^2) to the duels of its class. Returns the least distance of novelty:
// |stretch (z - v)|^2 - (discount . (z - v))^2, where `along` is discount . z; or, with a softening e,
// |z - v|^2 / sqrt(|v|^2 + e).
static float add_block(const enose_block *block, const float z[ENOSE_FEATURES], float along, float duels[ENOSE_PAIRS]) {
  float sums[CLASSES - 1] = {0}, least = INFINITY;
  const enose_number *row = block->rows;
  for (uint16_t n = 0; n < block->count; n++) {
    const float own = enose_flash_float(block->terms + n), squared = squared_distance(z, row, ENOSE_STRETCHED);
    const float distance = ENOSE_SOFTENED ? squared * own : squared - (along - own) * (along - own);
    if (distance < least) least = distance;
    if (block->supports) {
      const float kernel = expf(-ENOSE_GAMMA * (ENOSE_STRETCHED ? squared_distance(z, row, false) : squared));
      for (int k = 0; k < CLASSES - 1; k++)
        sums[k] += kernel * enose_flash_number(row + ENOSE_FEATURES + k, ENOSE_COEFFICIENT_STEP);
    }
    row += ENOSE_FEATURES + (block->supports ? CLASSES - 1 : 0);
  }
  const int own = block->label;
  for (int k = 0; k < CLASSES - 1; k++) duels[pair(own, k < own ? k : k + 1)] += sums[k];
  return least;
}

// A duel above 0 goes to its first class. Most wins takes the label, and the first class among equals.
static void vote(const float duels[ENOSE_PAIRS], enose_decision *decision) {
  int most = -1;
  for (int own = 0; own < CLASSES; own++) {
    int wins = 0;
    float margin = INFINITY;
    for (int rival = 0; rival < CLASSES; rival++) {
      if (rival == own) continue;
      const float duel = duels[pair(own, rival)], lead = own < rival ? duel : -duel;
      wins += (duel > 0) == (own < rival);
      if (lead < margin) margin = lead;
    }
    if (wins > most) {
      most = wins;
      decision->label = own;
      decision->margin = margin;
    }
  }
}

// D1 / sqrt(D2), of the distances to the nearest class and the second nearest. With a softening e, D2 is |z|^2 + e.
static float novelty(const float distances[CLASSES], const float z[ENOSE_FEATURES]) {
  float first = INFINITY, second = INFINITY;
  for (int label = 0; label < CLASSES; label++) {
    const float distance = distances[label] > LEAST_DISTANCE ? distances[label] : LEAST_DISTANCE;
    if (distance < second) second = distance < first ? first : distance;
    if (distance < first) first = distance;
  }
  if (ENOSE_SOFTENED) {
    second = ENOSE_SOFTENING;
    for (int k = 0; k < ENOSE_FEATURES; k++) second += z[k] * z[k];
  }
  return isfinite(second) ? first / sqrtf(second) : INFINITY;
}

static float confidence(const enose_decision *decision) {
  const float beyond = decision->novelty > ENOSE_CONFIDENCE_KNEE ? decision->novelty - ENOSE_CONFIDENCE_KNEE : 0;
  float log_odds = ENOSE_CONFIDENCE_SLOPE * decision->margin + ENOSE_CONFIDENCE_OFFSET;
  if (ENOSE_CONFIDENCE_DECAY > 0) log_odds -= ENOSE_CONFIDENCE_DECAY * beyond;
  const float chance = 1 / (1 + expf(-log_odds));
  return chance > 1.0f / CLASSES ? chance : 1.0f / CLASSES;
}

#if ENOSE_GIVES_PPM
extern const enose_curve enose_curves[CLASSES] ENOSE_FLASH;

static float concentration(const enose_decision *decision, const float features[ENOSE_FEATURES]) {
  enose_curve curve;
  enose_flash_copy(&curve, &enose_curves[decision->label], sizeof curve);
  if (!curve.weights || decision->novelty > curve.max_novelty) return NAN;
  const float ppm = expf(curve.offset + enose_dot_flash(features, curve.weights, ENOSE_FEATURES));
  if (!(ppm >= curve.low_ppm / ENOSE_PPM_EDGE && ppm <= curve.high_ppm * ENOSE_PPM_EDGE)) return NAN;
  return fminf(fmaxf(ppm, curve.low_ppm), curve.high_ppm);
}
#endif

// Fills in the margin, the novelty, and the SVM's own class as the label. False if a feature is not finite.
static bool score(const float features[ENOSE_FEATURES], enose_decision *decision) {
  float z[ENOSE_FEATURES], duels[ENOSE_PAIRS], distances[CLASSES];
  if (!scale(features, z)) return false;
  enose_flash_copy(duels, enose_intercepts, sizeof duels);
  for (int label = 0; label < CLASSES; label++) distances[label] = INFINITY;

  const float along = enose_dot_flash(z, enose_discount, ENOSE_FEATURES);
  for (int b = 0; b < ENOSE_BLOCKS; b++) {
    enose_block block;
    enose_flash_copy(&block, &enose_blocks[b], sizeof block);
    const float least = add_block(&block, z, along, duels);
    if (least < distances[block.label]) distances[block.label] = least;
  }
  vote(duels, decision);
  decision->novelty = novelty(distances, z) / ENOSE_NOVELTY_LIMIT;
  return true;
}

bool enose_classify(const float features[ENOSE_FEATURES], const bool *failed, enose_decision *decision) {
#if ENOSE_REPAIRS
  // An unknown smell also makes sensors disagree, so novelty trusts only the repair of those that are known to have
  // failed.
  float repaired[ENOSE_FEATURES], trusted[ENOSE_FEATURES];
  bool marked[ENOSE_SENSORS], doubtful = false;
  enose_repair(features, repaired, marked);
  for (int k = 0; k < ENOSE_FEATURES; k++) {
    const int sensor = enose_flash_int16(&enose_owners[k]);
    const bool trust = !marked[sensor] || (failed && failed[sensor]);
    trusted[k] = trust ? repaired[k] : features[k];
    if (!trust) doubtful = true;
  }
  features = repaired;
#endif
  (void)failed;
  if (!score(features, decision)) return false;
#if ENOSE_REPAIRS
  enose_decision unrepaired;
  if (doubtful && score(trusted, &unrepaired)) decision->novelty = unrepaired.novelty;
#endif
  decision->confidence = confidence(decision);
  decision->recognised = decision->novelty <= 1;
  decision->ppm = NAN;
#if ENOSE_GIVES_PPM
  if (decision->recognised) decision->ppm = concentration(decision, features);
#endif
  decision->label = enose_flash_int16(&enose_labels[decision->label]);
  return true;
}

bool enose_decide(const float features[ENOSE_FEATURES], enose_decision *decision) {
  if (!enose_classify(features, NULL, decision)) return false;
  if (decision->label == ENOSE_NO_LABEL) decision->recognised = false;
  return true;
}
