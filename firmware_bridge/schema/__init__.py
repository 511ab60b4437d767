"""What a column is, for files and streams alike: its role, its clock unit and its missing values."""
