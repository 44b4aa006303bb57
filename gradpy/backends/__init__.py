"""Backends: primitives over strided arrays on each kind of device. They know nothing of gradients."""
