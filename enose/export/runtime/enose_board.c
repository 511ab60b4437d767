// Tells whether this is the board that the model knows, from its baseline and from how its sensors respond.
#include "enose_internal.h"

// The levels of clean air in training, all on one scale.
extern const float enose_clean[ENOSE_INPUTS] ENOSE_FLASH;
// For each input, its least share of a response to any smell of training.
extern const float enose_least_share[ENOSE_INPUTS] ENOSE_FLASH;

static bool is_dead(const enose_memory *m, int input) { return m->strikes[input] >= (int)ENOSE_BOARD_STRIKES; }

static void sum_up(enose_memory *m) {
  m->attention = 0;
  if (m->board == ENOSE_BOARD_OTHER_SCALE) m->attention = ENOSE_OTHER_SCALE;
  if (m->board == ENOSE_BOARD_OTHER && !m->doubted) m->attention = ENOSE_OTHER_BOARD;
  if (m->board == ENOSE_BOARD_SWAPPED) m->attention = ENOSE_SWAPPED;
  for (int i = 0; i < ENOSE_INPUTS; i++)
    if (is_dead(m, i)) m->attention |= ENOSE_DEAD_SENSOR;
}

// Finds the two inputs whose exchange lowers the baseline's sum of squares most, and returns by how much.
static float best_swap(const enose_memory *m, int pair[2]) {
  float most = 0;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    for (int j = i + 1; j < ENOSE_INPUTS; j++) {
      const float apart = enose_flash_float(&enose_clean[i]) - enose_flash_float(&enose_clean[j]);
      const float gain = -2 * (m->baseline[i] - m->baseline[j] + apart) * apart;
      if (gain <= most) continue;
      most = gain;
      pair[0] = i;
      pair[1] = j;
    }
  }
  return most;
}

void enose_check_baseline(enose_memory *m) {
  const float shared = enose_mean_of(m->baseline), along = enose_along_smell(m->baseline);
  float own[ENOSE_INPUTS];
  bool far = true;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    own[i] = m->baseline[i] - shared;
    if (!((shared < 0 ? -m->baseline[i] : m->baseline[i]) > ENOSE_BOARD_FAR)) far = false;
  }
  const float size = enose_size(own);
  // A baseline that was followed all the way there has drifted, however far.
  const bool sudden = (m->board == ENOSE_BOARD_UNKNOWN || m->board == ENOSE_BOARD_OTHER_SCALE) && !m->vouched;
  const float least_gain = fmaxf(ENOSE_BOARD_SWAP_CHI_SQUARE * ENOSE_SCATTER * ENOSE_SCATTER,
                                 ENOSE_BOARD_SWAP_SHARE * ENOSE_INPUTS * size * size);
  if (far && sudden && !(along > 0 && along < ENOSE_BOARD_STRONGEST * ENOSE_AIR_TYPICAL)) {
    m->board = ENOSE_BOARD_OTHER_SCALE;
  } else if (m->doubted) {
    m->board = ENOSE_BOARD_OTHER;
  } else if (best_swap(m, m->swapped) > least_gain) {
    m->board = ENOSE_BOARD_SWAPPED;
  } else {
    const float usual = ENOSE_BOARD_SIGMAS * ENOSE_SCATTER, weather = ENOSE_BOARD_UNEVEN_WEATHER * shared;
    const float excess =
        fmaxf(size / sqrtf(usual * usual + weather * weather), fabsf(shared) / ENOSE_BOARD_USUAL_SHIFT);
    const float limit = m->board == ENOSE_BOARD_OTHER  ? ENOSE_BOARD_HYSTERESIS
                        : m->board == ENOSE_BOARD_SAME ? ENOSE_BOARD_FOLLOWED
                                                       : 1;
    m->board = excess > limit ? ENOSE_BOARD_OTHER : ENOSE_BOARD_SAME;
  }
  sum_up(m);
}

// Looks for sensors that have not moved, though every smell of training moved them.
void enose_check_response(enose_memory *m, const float response[ENOSE_INPUTS], bool first) {
  const float size = enose_size(response);
  m->unresponsive = false;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    const float expected = enose_flash_float(&enose_least_share[i]) * size;
    if (!(expected > enose_flash_float(&enose_noise[i]))) continue;
    if (fabsf(response[i]) < ENOSE_BOARD_UNRESPONSIVE * expected) {
      m->unresponsive = true;
      if (first && m->strikes[i] < UINT8_MAX) m->strikes[i]++;
    } else {
      m->strikes[i] = 0;
    }
  }
  sum_up(m);
}

#if ENOSE_CLASSES
// For each label, whether it is so unlike the others that it can be named on another board too.
extern const uint8_t enose_portable[ENOSE_CLASSES] ENOSE_FLASH;

void enose_trust(const enose_memory *m, enose_decision *decision) {
  const bool known = m->board == ENOSE_BOARD_SAME || m->board == ENOSE_BOARD_UNKNOWN;
  if (!known) decision->ppm = NAN;
  if (decision->label == ENOSE_NO_LABEL ||
      !(known || (m->board == ENOSE_BOARD_OTHER && enose_flash_uint8(&enose_portable[decision->label]))))
    enose_withdraw(decision);
}
#endif

void enose_describe_board(const enose_memory *m, enose_status *status) {
  status->attention = m->attention;
  if (m->attention & ENOSE_SWAPPED) status->suspects[m->swapped[0]] = status->suspects[m->swapped[1]] = true;
  for (int i = 0; i < ENOSE_INPUTS; i++) {
    if (is_dead(m, i)) status->suspects[i] = true;
    if (status->state != ENOSE_FAULT) continue;
    status->faults[i] = m->attention & ENOSE_OTHER_SCALE ? ENOSE_RESCALED
                        : is_dead(m, i)                  ? ENOSE_UNRESPONSIVE
                                                         : ENOSE_FINE;
  }
}
