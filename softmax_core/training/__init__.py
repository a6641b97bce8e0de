"""The one training loop, its engines, and the jobs that run it in the background."""
