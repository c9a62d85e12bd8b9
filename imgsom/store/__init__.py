"""All SQL, a file per subject."""
