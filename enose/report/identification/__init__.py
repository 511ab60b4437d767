"""The plots and files of a Volterra identification."""
