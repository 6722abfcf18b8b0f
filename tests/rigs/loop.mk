# Learning from the line, on the magnetic tiles: simulate, correct, pull, retrain, push. A few minutes.
MAGNETIC_TILES ?= ../shared/data/magnetic-tile

.PHONY: test-loop
test-loop: $(ENV)
	$(PYTHON) -m tests.rigs.loop.loop $(MAGNETIC_TILES)
