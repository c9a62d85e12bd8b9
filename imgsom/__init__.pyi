from . import features as features
from . import som as som
from .errors import ImgsomError as ImgsomError
from .library import Library as Library

__version__: str
