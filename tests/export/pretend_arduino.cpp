// Runs the example sketch on this computer. Standard input has each pin's 10-bit counts, sample by sample.
#include <math.h>
#include <stdint.h>

#include <iostream>

#define F(text) (text)
enum { A0, A1, A2, A3, A4, A5 };

static double counts[6];
static uint32_t now_ms;

struct {
  void begin(long) {}
  int read() { return -1; }
  template <class T> void print(T value, int = 0) { std::cout << value; }
  void println(const char *text = "") { std::cout << text << '\n'; }
} Serial;

uint32_t millis() { return now_ms; }
void delay(long) { exit(1); }

// Noise makes the mean of many conversions finer than one count.
int analogRead(uint8_t pin) {
  static int turn;
  return (int)(counts[pin] + (turn++ % 16 + 0.5) / 16);
}

#include "Nose.ino"

int main() {
  setup();
  for (;; now_ms += PERIOD_MS) {
    for (size_t pin = 0; pin < sizeof PINS; pin++)
      if (!(std::cin >> counts[pin])) return 0;
    loop();
  }
}
