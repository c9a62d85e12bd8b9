"""Drawing results as pictures and pages."""
