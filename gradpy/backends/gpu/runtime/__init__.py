"""What every kernel runs on: adapters, memory, shaders, launch plans and the stream of launches."""
