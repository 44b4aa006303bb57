"""The older home of the functions in `compiler`."""

from gradpy.compiler import compile, disable, is_compiling, reset

__all__ = ["compile", "disable", "is_compiling", "reset"]
