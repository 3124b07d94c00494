"""Measures Umfeld beside its peers. `scripts/bench` runs it."""
