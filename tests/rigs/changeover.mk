# The real daemon changes a hundred times between two products, with tiles on the belt.
.PHONY: test-changeover
test-changeover: $(ENV)
	$(PYTHON) -m pytest -v -s tests/rigs/changeover/changeover_checks.py
