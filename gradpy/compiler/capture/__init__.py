"""Records one call: the kernels that it asks for, and what it leaves behind in Python."""
