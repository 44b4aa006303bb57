"""Downloads nothing. Scripts often import it for an option that they leave off, so it imports."""
