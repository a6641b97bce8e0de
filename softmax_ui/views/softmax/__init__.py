"""The steps of the page "How softmax works"."""
