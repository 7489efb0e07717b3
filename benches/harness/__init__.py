"""Measures Penstock beside its peers. `benches/run` starts it."""
