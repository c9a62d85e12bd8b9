"""The public object. Each file here adds the methods for one group of commands."""

from imgsom.library.colors import Palettes
from imgsom.library.copies import Copies
from imgsom.library.finding import Finding
from imgsom.library.naming import Naming
from imgsom.library.upkeep import Upkeep

__all__ = ["Library"]


class Library(Upkeep, Finding, Naming, Palettes, Copies):
    """An index of pictures in one SQLite file, with a method for each command.

    The file is opened on first use; only `index` and `whatis` of a color create it. Methods raise
    `ImgsomError` for what a user can mend, and may be called from several threads.
    """
