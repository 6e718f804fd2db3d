"""Time the package beside its peers: ``python -m softmax_geometry.benchmarks``."""
