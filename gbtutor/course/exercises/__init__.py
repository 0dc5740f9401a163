"""The checks and hints of each lesson. The solutions are in the lessons' sources."""
