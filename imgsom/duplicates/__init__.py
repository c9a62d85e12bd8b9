"""Finding copies, and setting them aside."""
