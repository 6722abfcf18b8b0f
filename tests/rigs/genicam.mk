# The real daemon sorts from Aravis's fake camera, in every mode. Nothing is looked for on a network or on USB.
.PHONY: test-genicam test-gige
test-genicam: $(ENV)
	tests/install-packages gir1.2-aravis-0.8
	$(PYTHON) -m pytest -v -s tests/edge/camera/test_genicam.py tests/edge/daemon/test_genicam_line.py \
	  tests/rigs/genicam/genicam_checks.py

# The GigE Vision protocol itself, in a network namespace that has only loopback. Needs root.
test-gige: $(ENV)
	tests/install-packages gir1.2-aravis-0.8 iproute2
	unshare --net sh -c 'ip link set lo up && $(PYTHON) -m pytest -v tests/rigs/genicam/over_udp.py'
