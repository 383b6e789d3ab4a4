"""Starts workloads and tracers, for the end-to-end tests and the benchmark."""
