"""Candidate search for detectors and known values: keyword lookup for short text, Hyperscan for large inputs."""
