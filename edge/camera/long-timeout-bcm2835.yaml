# libcamera stops a camera that sends no frame for a second. A triggered one may be idle for days.
version: 1.0
target: bcm2835
pipeline_handler:
  camera_timeout_value_ms: 2000000000
