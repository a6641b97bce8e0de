"""Pictures, and folders or zips of them."""
