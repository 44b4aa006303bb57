"""Decides whether a call may be replayed: all that it can read must be understood, and as it was."""
