"""The public datasets: a reader for each, their catalogue, and downloading."""
