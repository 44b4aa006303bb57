"""Runs scripts written for PyTorch, with `torch` and `torchvision` standing for gradpy."""
