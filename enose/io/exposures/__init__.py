"""From the rows of a table, or a whole recording, to labelled exposures."""
