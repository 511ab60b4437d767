// Names, copied out of flash. Each table holds its names one after another, each with a final zero.
#include "enose_internal.h"

extern const char enose_label_names[ENOSE_LABEL_BYTES] ENOSE_FLASH;
extern const char enose_value_names[ENOSE_VALUE_BYTES] ENOSE_FLASH;
extern const char enose_reading_names[ENOSE_READING_BYTES] ENOSE_FLASH;

static const char *copy_name(char *text, const char *names, int count, int index) {
  text[0] = '\0';
  for (int n = 0; n <= index && index < count; n++)
    for (char *letter = text; (*letter = (char)enose_flash_uint8(names++)) != '\0';) letter++;
  return text;
}

const char *enose_label_name(int label, char text[ENOSE_TEXT_BYTES]) {
  return copy_name(text, enose_label_names, ENOSE_CLASSES, label);
}

const char *enose_value_name(int value, char text[ENOSE_TEXT_BYTES]) {
  return copy_name(text, enose_value_names, ENOSE_VALUES, value);
}

const char *enose_reading_name(int reading, char text[ENOSE_TEXT_BYTES]) {
  return copy_name(text, enose_reading_names, ENOSE_READINGS, reading);
}

#if ENOSE_LIVE
const char *enose_state_name(enose_state state, char text[ENOSE_TEXT_BYTES]) {
  static const char names[] ENOSE_FLASH =
      "warming-up\0clean-air\0sampling\0detected\0unrecognised\0recovering\0fault\0measuring";
  return copy_name(text, names, ENOSE_MEASURING + 1, (int)state);
}

const char *enose_problem_name(int problem, char text[ENOSE_TEXT_BYTES]) {
  static const char names[] ENOSE_FLASH = "\0missing\0railed\0flat\0unresponsive\0rescaled";
  return copy_name(text, names, ENOSE_RESCALED + 1, problem);
}

const char *enose_attention_name(unsigned attention, char text[ENOSE_TEXT_BYTES]) {
  static const char names[] ENOSE_FLASH =
      "other scale\0other board\0swapped\0dead sensor\0started in smell\0lasting smell\0never recognised\0all railed\0"
      "failed sensor\0many unrecognised\0ageing\0out of reach";
  int bit = 0;
  while (bit < 12 && !(attention >> bit & 1)) bit++;
  return copy_name(text, names, 12, bit);
}
#endif
