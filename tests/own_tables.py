"""Small tables for the readers' tests, and a way to follow an error's advice."""

import ast
import re

import numpy as np
import pandas as pd

from soesn import datasets

N_FRAMES = 12


def noise(n_recordings=6, columns=("a", "b")):
    """Two classes of noise by three people, and the values as (recordings, frames, channels)."""
    values = np.random.default_rng(0).normal(size=(n_recordings, N_FRAMES, len(columns))).round(4)
    number = np.repeat(np.arange(n_recordings), N_FRAMES)
    table = pd.DataFrame(values.reshape(-1, len(columns)), columns=list(columns)).assign(
        sequence=number,
        label=np.array(["bow", "wave"])[number % 2],
        subject=np.array(["ann", "bob", "cy"])[number // 2 % 3],
        frame=np.tile(np.arange(N_FRAMES), n_recordings),
    )
    return table, values


def wide(values, joints, fields="xyz", name="{joint}_{field}"):
    """One recording, `(frames, joints, fields)`, with a row for each frame."""
    names = [name.format(joint=joint, field=field) for joint in joints for field in fields]
    return pd.DataFrame(values.reshape(len(values), -1), columns=names)


def through_csv(table, folder, **options):
    table.to_csv(folder / "own.csv", index=False)
    return datasets.read_csv(folder / "own.csv", **options)


def write_files(folder, names):
    """A recording in each file, whose first value is the file's place among `names`."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"a,b\n{number},1\n-1,2\n")


def advised(message, option):
    """The values that a message offers for an option."""
    return list(map(ast.literal_eval, re.findall(rf"{option}=(\[.*?\]|'.*?')", str(message))))
