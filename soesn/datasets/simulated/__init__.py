"""Made-up data of each kind, for a machine that lacks the public datasets."""
