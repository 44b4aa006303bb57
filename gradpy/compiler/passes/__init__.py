"""Rewrites recorded steps into fewer, with the same results bit for bit."""
