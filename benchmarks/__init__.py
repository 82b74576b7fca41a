"""Benchmarks. Each prints ratios between things timed in one run; `make bench` runs them all."""
