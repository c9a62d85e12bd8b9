"""Self-organizing maps and LVQ on plain arrays. Exports load on first use, as some need numba."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
