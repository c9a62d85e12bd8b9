"""Index a folder of pictures and find similar ones."""
