"""`enose studio`: the whole job in a browser, on a folder of plain files."""
