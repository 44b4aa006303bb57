"""Takes the options of PyTorch's tracer, none of which applies to `gradpy.compile`."""
