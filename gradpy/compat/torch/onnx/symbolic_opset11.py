"""The translations of TorchScript's exporter. gradpy has none of them."""
