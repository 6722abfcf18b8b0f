# Real picamera2 on libcamera's virtual camera, in a Debian Trixie root outside the checkout. Needs root.
CAMERA_ROOT ?= /var/tmp/tilegate-rigs/camera

.PHONY: test-camera
test-camera: $(ENV) $(CAMERA_ROOT)/.built
	tests/rigs/camera/run.sh $(CAMERA_ROOT) $(PYTHON)

$(CAMERA_ROOT)/.built: tests/rigs/camera/build-root.sh | $(ENV)
	tests/rigs/camera/build-root.sh $(CAMERA_ROOT) $(PYTHON)
