"""Asynchronous successive halving (Li et al. 2020, Algorithm 2)."""

from dataclasses import dataclass, field

from soesn.checks import check_count
from soesn.search.jobs import BUDGET, Finished, Job, Optimiser, Plan, Space, fresh_job, merit


@dataclass(frozen=True, kw_only=True)
class ASHA(Optimiser):
    """Train many configurations briefly, and train only the best ones further.

    A rung is an epoch at which the configurations are compared. Whenever a configuration is in the
    top 1/η of those that have finished its rung, it resumes until the next rung. Otherwise a new
    one starts. Nothing waits for a rung to fill, so a few more than 1/η go on in the end. Each
    stretch between two rungs is one trial, with the user attributes `configuration` and `rung`. The
    defaults are those of Lee & Loo §4.2.

    Parameters
    ----------
    n_configurations
        How many configurations to start. The paper gives no number; 64 is the fewest with which one
        is sure to reach the top rung.
    reduction_factor
        η: the top 1/η of each rung are trained further.
    min_epochs, n_epochs
        r and R, the fewest and the most epochs for which a configuration is trained.
    early_stopping_rate
        s, the number of lowest rungs to leave out.

    Examples
    --------
    >>> from soesn.search import ASHA
    >>> ASHA().rungs
    [1, 4, 16, 64]
    """

    n_configurations: int = field(default=64, metadata=BUDGET)
    reduction_factor: int = 4
    min_epochs: int = 1
    n_epochs: int = 64
    early_stopping_rate: int = 0

    @property
    def rungs(self) -> list[int]:
        """The epochs at which configurations are compared: r·η^s, r·η^(s+1), …, and R."""
        factor = check_count("reduction_factor", self.reduction_factor, low=2)
        skipped = check_count("early_stopping_rate", self.early_stopping_rate, low=0)
        rungs = [check_count("min_epochs", self.min_epochs) * factor**skipped]
        while rungs[-1] < check_count("n_epochs", self.n_epochs, low=rungs[0]):
            rungs.append(min(rungs[-1] * factor, self.n_epochs))
        return rungs

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        rungs = self.rungs
        entrants = [
            fresh_job(
                f"asha-{i}-0",
                space,
                rungs[0],
                seed,
                resumable=len(rungs) > 1,
                labels={"configuration": i, "rung": 0},
            )
            for i in range(check_count("n_configurations", self.n_configurations))
        ]
        while ready := [
            job for job in self._promotions(finished, rungs) + entrants if job.name not in finished
        ]:
            yield ready

    def _promotions(self, finished: Finished, rungs: list[int]) -> list[Job]:
        jobs = []
        for rung in range(len(rungs) - 1, 0, -1):
            below = [trial for trial in finished.values() if trial.user_attrs["rung"] == rung - 1]
            below.sort(key=lambda trial: merit(trial, "last"), reverse=True)
            for trial in below[: len(below) // self.reduction_factor]:
                if trial.value is None:
                    break
                configuration = trial.user_attrs["configuration"]
                jobs.append(
                    Job(
                        f"asha-{configuration}-{rung}",
                        trial.params,
                        rungs[rung],
                        trial.user_attrs["seed"],
                        parent=trial.user_attrs["job"],
                        resumable=rung < len(rungs) - 1,
                        labels={"configuration": configuration, "rung": rung},
                    )
                )
        return jobs
