# The installer and the device package on real Debian systems, in roots outside the checkout. Needs root.
RIGS ?= /var/tmp/tilegate-rigs

.PHONY: test-systemd test-arm64 test-ssh

# In a chroot with apt and pip, then under real systemd in a VM.
test-systemd: $(ENV) $(RIGS)/systemd/.built
	tests/install-packages qemu-system-x86 openssh-client e2fsprogs
	SYSTEMD_RIG=$(RIGS)/systemd $(PYTHON) -m pytest -v -s \
	  tests/rigs/systemd/online_checks.py tests/rigs/systemd/vm_checks.py

# Bookworm with tflite-runtime and Trixie with LiteRT, under qemu-user.
test-arm64: $(ENV) $(RIGS)/arm64-bookworm/.built $(RIGS)/arm64-trixie/.built
	RIGS=$(RIGS) $(PYTHON) -m pytest -v -s tests/rigs/arm64/arm64_checks.py

# Push and rollback over a real sshd on loopback, killed at every point.
test-ssh: $(ENV)
	tests/install-packages openssh-server openssh-client
	$(PYTHON) -m pytest -v -s tests/rigs/ssh/ssh_checks.py

$(RIGS)/systemd/.built: tests/rigs/systemd/build-root.sh
	tests/install-packages debootstrap openssh-client systemd
	tests/rigs/systemd/build-root.sh $(@D)

$(RIGS)/arm64-%/.built: tests/rigs/arm64/build-root.sh
	tests/install-packages debootstrap qemu-user-static
	tests/rigs/arm64/build-root.sh $(@D) $*
