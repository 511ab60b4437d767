"""How the sensors respond: sensitivity, clusters, concentration curves and drift."""
