"""Speed, memory and load. Run `python -m benchmarks --help`."""
