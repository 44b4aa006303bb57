"""Runs scripts written for PyTorch, with `torch` and `torchvision` standing for gradpy.

The folders `torch` and `torchvision` hold the modules that exist only to pass for PyTorch, each at PyTorch's path.
To add one, add its file. A folder with no `__init__.py` adds its files to gradpy's package of that name.
"""
