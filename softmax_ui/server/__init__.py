"""What lives as long as the server does, and is shared by its pages."""
