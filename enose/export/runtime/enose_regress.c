// From features to numbers: RBF support vector regression. All the values share one set of vectors.
#include "enose_kernel.h"

// Each row of a block is a vector, and then one coefficient for each value.
extern const enose_block enose_blocks[ENOSE_BLOCKS] ENOSE_FLASH;
// A value is intercept + unit * sum of coefficient exp(-gamma |z - v|^2), and at least its floor.
extern const float enose_value_terms[ENOSE_VALUES][3] ENOSE_FLASH;

bool enose_decide(const float features[ENOSE_FEATURES], enose_decision *decision) {
  float z[ENOSE_FEATURES], sums[ENOSE_VALUES] = {0}, least = INFINITY;
  if (!scale(features, z)) return false;
  for (int b = 0; b < ENOSE_BLOCKS; b++) {
    enose_block block;
    enose_flash_copy(&block, &enose_blocks[b], sizeof block);
    for (const enose_number *row = block.rows; block.count--; row += ENOSE_FEATURES + ENOSE_VALUES) {
      const float squared = squared_distance(z, row, false), kernel = expf(-ENOSE_GAMMA * squared);
      if (squared < least) least = squared;
      for (int v = 0; v < ENOSE_VALUES; v++)
        sums[v] += kernel * enose_flash_number(row + ENOSE_FEATURES + v, ENOSE_COEFFICIENT_STEP);
    }
  }
  for (int v = 0; v < ENOSE_VALUES; v++) {
    const float terms[2] = {1, sums[v]};
    decision->values[v] =
        fmaxf(enose_dot_flash(terms, enose_value_terms[v], 2), enose_flash_float(&enose_value_terms[v][2]));
  }
  decision->novelty = sqrtf(least) / ENOSE_REACH;
  decision->recognised = decision->novelty <= 1;
  return true;
}
