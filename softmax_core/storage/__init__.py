"""What is kept on disk: model files, saved runs and uploaded data. See docs/formats.md."""
