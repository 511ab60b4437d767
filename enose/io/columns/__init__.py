"""What each column of a table is: a sensor, the clock, the label, the group."""
