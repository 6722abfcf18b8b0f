# The real daemon sorts from Aravis's fake camera, in every mode. Nothing is looked for on a network or on USB.
.PHONY: test-genicam
test-genicam: $(ENV)
	tests/install-packages gir1.2-aravis-0.8
	$(PYTHON) -m pytest -v -s tests/edge/camera/test_genicam.py tests/edge/daemon/test_genicam_line.py \
	  tests/rigs/genicam/genicam_checks.py
