"""The protocols by which a plant watches the line: Modbus TCP, MQTT and Prometheus."""
