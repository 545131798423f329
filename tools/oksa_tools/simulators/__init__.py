"""Stand-ins for the machines around a station, for the demo, tests and benchmarks."""
