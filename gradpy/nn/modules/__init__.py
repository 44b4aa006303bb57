"""The layers and losses as modules, one file a family. `gradpy.nn` exports them."""
