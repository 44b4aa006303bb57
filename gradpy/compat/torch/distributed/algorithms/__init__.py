"""Variants of data-parallel training, which gradpy lacks."""
