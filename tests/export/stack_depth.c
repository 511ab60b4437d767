// Prints the self-test's result; then the size of a nose, and the stack that a decision and the self-test use.
#include "enose.h"

#define enose_self_test included_self_test  // only its cases are wanted from this copy
#include "enose_self_test.c"
#undef enose_self_test
#include "ports.h"

#ifdef __AVR__
extern uint8_t __heap_start;
#define STACK_POINTER(address) ((address) = (uint8_t *)SP)
#define FLOOR(top) (&__heap_start)
#else
#define STACK_POINTER(address) __asm__ volatile("mov %0, sp" : "=r"(address))
#define FLOOR(top) ((top) - 8192)
#endif

// Paints the free stack, makes the call, and keeps the most that any call has overwritten.
#define MEASURE(deepest, call)                                    \
  do {                                                            \
    volatile uint8_t *top, *byte;                                 \
    STACK_POINTER(top);                                           \
    for (byte = FLOOR(top); byte < top; byte++) *byte = 0xA5;     \
    call;                                                         \
    for (byte = FLOOR(top); *byte == 0xA5; byte++) continue;      \
    if (top - byte > (deepest)) (deepest) = top - byte;           \
  } while (0)

int main(void) {
  static long deciding, testing, failed, nose_bytes;
  open_ports();
#if ENOSE_LIVE
  static enose_nose nose;
  static float readings[ENOSE_READINGS];
  nose_bytes = sizeof nose;
  enose_start(&nose);
  for (int n = 0; n < ENOSE_COUNT(stream_ms); n++) {
    enose_flash_copy(readings, stream_readings[n], sizeof readings);
    MEASURE(deciding, enose_add(&nose, enose_flash_uint32(&stream_ms[n]), readings));
  }
  MEASURE(testing, failed = enose_self_test(&nose));
#else
  static float row[ENOSE_READINGS];
  static enose_decision decision;
  MEASURE(deciding, enose_decide_row(row, &decision));
  MEASURE(testing, failed = enose_self_test());
#endif
  put(failed);
  put_letter('\n');
  put(nose_bytes);
  put(deciding);
  put(testing);
  put_letter('\n');
  halt();
  return 0;
}
