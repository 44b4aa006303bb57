"""Control flow for PyTorch's compiler, which gradpy lacks."""
