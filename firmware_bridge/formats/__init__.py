"""Lines to rows of cells, one module for each wire format."""
