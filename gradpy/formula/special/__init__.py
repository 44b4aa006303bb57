"""Special functions as expressions, so that one definition serves every device.

Each takes `eps`, the relative error to aim for, which decides the length of its series. Every branch is computed, and
`where` picks one. So the derivatives are rules of their own: the chain rule would bring in the NaNs of the others.
"""
