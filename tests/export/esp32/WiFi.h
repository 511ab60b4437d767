// Stand-ins for what the sketches use of Espressif's core, so that they build and run on the simulated Uno.
#include <Arduino.h>

enum { WIFI_STA };

static struct {
  void mode(int) {}
  void setSleep(bool) {}
  void setAutoReconnect(bool) {}
  void begin(const char *, const char *) {}
} WiFi;
