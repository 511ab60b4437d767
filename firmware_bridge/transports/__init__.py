"""Serial ports, MQTT topics and files behind one contract."""
