"""Which file of a picture is kept, and whether anything would be lost if another one went."""
