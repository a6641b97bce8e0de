"""Engines apply updates to the layer. Shuffling, scoring and history are the trainer's."""
