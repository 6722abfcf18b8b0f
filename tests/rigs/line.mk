# The line's long runs: a million tiles with faults in virtual time, and the daemon on the real clock.
.PHONY: line-faults line-benchmark
line-faults: $(ENV)
	$(PYTHON) -m benchmarks.line_faults

line-benchmark: $(ENV)
	$(PYTHON) -m benchmarks.line timing throughput strips memory
