"""The one training loop, the Run that it leaves, and sweeps of many runs."""
