"""Index a folder of pictures and find similar ones.

from imgsom import Library

with Library("photos.db") as library:
    library.index("~/Pictures")
    for match in library.similar("beach.jpg", k=5):
        print(match.path, match.score, match.label)
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
