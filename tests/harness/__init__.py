"""Starts workloads and tracers, for the tests, the fuzzers and the benchmarks."""
