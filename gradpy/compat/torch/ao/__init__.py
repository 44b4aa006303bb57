"""Quantization, which gradpy lacks."""
