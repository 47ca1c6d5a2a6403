"""Map an experiment over a grid, and keep every row so that it is computed only once.

A point is one combination of the experiment's arguments. Its rows are stored under a key that is
made from those arguments, the hash of the data and the code of the function. These environment
variables say where rows are kept and how they are checked:

``SOESN_RESULTS``
    The folder that new rows are written to. Default: ``./soesn-results``.
``SOESN_STORED``
    The folder of the book's own rows, which is read first. Default: ``book/results`` in a
    checkout, or else the copy that was installed with the package.
``SOESN_REPLAY``
    The least number of stored points in each table that are computed again, to check that they
    still give the same result. The book calls this a replay. Default: 0.
``SOESN_REPLAY_SECONDS``
    If set, a point that took longer than this is not computed again.
``SOESN_READ_ONLY``
    If 1, a point that is not on disk raises an error instead of being computed.
``SOESN_PRUNE``
    If 1, rows of the written table that the run did not ask for are deleted.
"""

from soesn.results.grids import folds, grid, picker
from soesn.results.replay import ReplayError
from soesn.results.tables import read, run

__all__ = ["ReplayError", "folds", "grid", "picker", "read", "run"]
