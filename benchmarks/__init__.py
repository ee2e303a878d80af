"""Timings of every feature: `python -m benchmarks`. docs/speed.md has the results."""
