"""SGD and Adam compiled by Numba, the fast twin of the torch engine. The maths is in `step.py`."""
