"""What the URL and the session hold."""
