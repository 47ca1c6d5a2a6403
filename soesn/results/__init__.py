"""Map an experiment over a grid, and keep every row so that it is computed only once.

A row is found again by its parameters, the hash of its data and the code of its function. These
environment variables say where rows are kept and how they are checked:

``SOESN_RESULTS``
    The folder that new rows are written to. Default: ``./soesn-results``.
``SOESN_STORED``
    The folder of the book's own rows, which is read first. Default: ``book/results`` in a
    checkout, or else the copy that was installed with the package.
``SOESN_REPLAY``
    How many stored points of each table, at least, to compute again and compare. Default: 0.
``SOESN_READ_ONLY``
    If 1, a point that is not on disk is an error, not work to do.
``SOESN_PRUNE``
    If 1, rows of the written table that the run did not ask for are deleted.
"""

from soesn.results.grids import folds, grid, picker
from soesn.results.replay import ReplayError
from soesn.results.tables import read, run

__all__ = ["ReplayError", "folds", "grid", "picker", "read", "run"]
