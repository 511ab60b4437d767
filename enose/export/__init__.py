"""A model as C99 for a microcontroller. `contract.py` says what a kind of model supplies."""
