"""SGD compiled by Numba: the fast twin of the torch engine."""
