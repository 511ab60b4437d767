// A stand-in for ESP-IDF 5's client. It connects at once, and prints each message as `@ retain topic payload`.
#include <Arduino.h>

#define ESP_IDF_VERSION_MAJOR 5
enum { MQTT_EVENT_ANY = -1, MQTT_EVENT_CONNECTED = 1, MQTT_EVENT_DISCONNECTED };
enum { MQTT_TRANSPORT_OVER_TCP = 1, MQTT_TRANSPORT_OVER_SSL };
typedef const char *esp_event_base_t;
typedef void (*esp_event_handler_t)(void *, esp_event_base_t, int32_t, void *);
typedef esp_event_handler_t *esp_mqtt_client_handle_t;

typedef struct {
  struct {
    struct { const char *hostname; int transport; uint32_t port; } address;
    struct { const char *certificate; } verification;
  } broker;
  struct { const char *username; struct { const char *password; } authentication; } credentials;
  struct { struct { const char *topic, *msg; int retain; } last_will; int keepalive; } session;
  struct { int timeout_ms; } network;
} esp_mqtt_client_config_t;

static esp_mqtt_client_handle_t esp_mqtt_client_init(const esp_mqtt_client_config_t *) {
  static esp_event_handler_t handler;
  return &handler;
}

static void esp_mqtt_client_register_event(esp_mqtt_client_handle_t client, int, esp_event_handler_t handler, void *) {
  *client = handler;
}

static void esp_mqtt_client_start(esp_mqtt_client_handle_t client) { (*client)(0, "", MQTT_EVENT_CONNECTED, 0); }

static void esp_mqtt_client_publish(esp_mqtt_client_handle_t, const char *topic, const char *data, int bytes, int, int retain) {
  Serial.print(retain ? "@ 1 " : "@ 0 ");
  Serial.print(topic);
  Serial.print(' ');
  Serial.write(data, bytes);
  Serial.println();
}
