"""PyTorch's code generator. Scripts import it only to reach its `config`."""
