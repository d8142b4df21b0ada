"""Long runs of the collector, which `make soak` starts."""
