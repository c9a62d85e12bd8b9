"""Turning a file into upright sRGB pixels and the facts in its header. Start at `decode`."""
