from .lattice import Lattice
from .lvq import LVQ
from .maps import MFDSOM, SOM
from .schedule import GENERATION5_PHASES, Phase, paper_phases

__all__ = ["GENERATION5_PHASES", "LVQ", "MFDSOM", "SOM", "Lattice", "Phase", "paper_phases"]
