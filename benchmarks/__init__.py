"""Benchmarks beside the peers. `make bench` runs them; the latest results are in `results/`."""
