"""The search loop of Lee & Loo Fig. 6: choose, train, validate, record."""

import time
from dataclasses import fields
from datetime import datetime
from typing import TYPE_CHECKING, Any

import optuna
from optuna.trial import FrozenTrial, TrialState
from tqdm import tqdm

from soesn.search.jobs import Job, Optimiser, Space, merit
from soesn.search.store import Folder, Storage, Store

if TYPE_CHECKING:
    from soesn.search.task import ClassifierTask

_POLL_SECONDS = 0.1


def work(
    task: "ClassifierTask",
    optimiser: Optimiser,
    space: Space,
    seed: int = 0,
    folder: Folder = None,
    storage: Storage = None,
    progress: bool = False,
) -> Store:
    """Run the optimiser's jobs until none is left, beside any other worker on the same study."""
    method = {f.name: getattr(optimiser, f.name) for f in fields(optimiser) if not f.metadata}  # type: ignore[arg-type]
    settings = {
        "optimiser": f"{type(optimiser).__name__} {method}",
        "space": repr(dict(space)),
        "seed": str(seed),
    }
    task.check_machine()
    store = Store(folder, storage, settings | task.describe())
    finished: dict[str, FrozenTrial] = {}

    def refresh() -> None:
        finished.update({t.user_attrs["job"]: t for t in store.study.get_trials(deepcopy=False)})

    def run_one(ready: Any) -> bool:
        for job in ready:
            with store.claim(job.name) as claimed:
                if claimed:
                    refresh()
                    if job.name not in finished:
                        record = max(map(merit, finished.values()), default=None)
                        store.study.add_trial(_run(job, task, space, store, record))
                    return True
        return False

    refresh()
    with tqdm(desc="trials", unit="trial", leave=False, delay=2, disable=not progress) as bar:
        for ready in optimiser.plan(space, finished, seed):
            if not run_one(ready):
                time.sleep(_POLL_SECONDS)
            refresh()
            bar.update(len(finished) - bar.n)
    return store


def _run(
    job: Job, task: "ClassifierTask", space: Space, store: Store, record: tuple[float, float] | None
) -> FrozenTrial:
    """Train one job. Its weights are kept if they beat `record`, the study's best so far."""
    started = datetime.now()
    inherited = store.load(f"{job.parent}-last") if job.parent else None
    attributes = job.labels | {"job": job.name, "parent": job.parent, "seed": job.seed}
    curve: dict[int, float] = {}
    best, weights = None, None
    try:
        learner = task.start(job.params, job.seed)
        if inherited:
            learner.restore(inherited)
        while learner.epoch < job.last_epoch:
            learner.run(1)
            accuracy, loss = task.validate(learner)
            curve[learner.epoch] = accuracy
            attributes |= {"last_accuracy": accuracy, "last_loss": loss}
            if best is None or (accuracy, -loss) > best:
                best = accuracy, -loss
                attributes |= {"best_accuracy": accuracy, "best_loss": loss, "epoch": learner.epoch}
                if record is None or best > record:
                    weights = learner.state(weights_only=True)
    except Exception as error:
        attributes["error"], best = f"{type(error).__name__}: {error}", None
    else:
        # Outside the `try`: a full disk stops the search, and is no fault of this configuration.
        if weights is not None:
            store.save(f"{job.name}-best", weights)
        if job.resumable:
            store.save(f"{job.name}-last", learner.state())
    trial = optuna.trial.create_trial(
        state=TrialState.FAIL if best is None else TrialState.COMPLETE,
        value=None if best is None else best[0],
        params=job.params,
        distributions=dict(job.space or space),
        intermediate_values=curve,
        user_attrs=attributes | {"epochs_spent": len(curve)},
    )
    trial.datetime_start = started
    return trial
