"""Finding files, and turning a file into upright sRGB pixels."""
