"""What a trained model does: arrays in, arrays or frames out."""
