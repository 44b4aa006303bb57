"""Takes the options of PyTorch's code generator, none of which applies to `gradpy.compile`."""
