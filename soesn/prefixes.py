"""Sequences as a tree of their beginnings, so that a recurrent network runs each beginning once.

A state depends only on the frames so far. Windows over a sensor log begin alike very often, and
many are the same from end to end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from soesn._utils.types import Floats, Integers


class Tree(NamedTuple):
    """A node is a distinct beginning: its parent's frames and one more. Node 0 is the empty one."""

    frames: Floats  # each distinct frame once
    frame: Integers  # by node: its last frame
    parent: Integers
    depth: Integers
    ends: Integers  # by sequence: its node


class Selection(NamedTuple):
    """The nodes that some sequences pass through, and the distinct frames of those, as rows."""

    nodes: Integers  # by row, in order of depth; row 0 is the root
    levels: Integers  # the first row of each depth
    node_row: Integers  # by node; 0 if it is not selected
    frames: Integers
    frame_row: Integers  # by frame; -1 if it is not selected
    sizes: Integers  # rows of nodes, rows of frames, and the greatest depth
    found: Integers  # scratch: the nodes in the order they were met


def build_tree(sequences: Sequence[Floats]) -> Tree:
    """The tree of `(frames, channels)` sequences, none of them empty."""
    if isinstance(sequences, np.ndarray):
        lengths = np.full(len(sequences), sequences.shape[1])
        joined = sequences.reshape(-1, sequences.shape[2])
    else:
        lengths, joined = np.array([len(s) for s in sequences]), np.concatenate(sequences)
    joined = np.ascontiguousarray(joined, np.float32)
    numbers: dict[bytes, int] = {}
    rows = joined.view(f"V{joined[0].nbytes}").ravel().tolist()
    path = np.array([numbers.setdefault(row, len(numbers)) for row in rows], np.int64)
    frames = np.frombuffer(b"".join(numbers), np.float32).reshape(len(numbers), -1)
    return Tree(frames, *_grow(path, lengths.astype(np.int64), len(frames)))


@njit(cache=True)
def _grow(
    path: Integers, lengths: Integers, n_frames: int
) -> tuple[Integers, Integers, Integers, Integers]:
    frame, parent, depth = np.zeros((3, len(path) + 1), np.int64)
    ends, children, at = np.zeros(len(lengths), np.int64), {-1: 0}, 0
    for i in range(len(lengths)):
        node = 0
        for step in path[at : at + lengths[i]]:
            child = children.setdefault(node * n_frames + step, len(children))
            frame[child], parent[child], depth[child] = step, node, depth[node] + 1
            node = child
        ends[i] = node
        at += lengths[i]
    n = len(children)
    return frame[:n].copy(), parent[:n].copy(), depth[:n].copy(), ends


def empty_selection(tree: Tree, n_rows: int) -> Selection:
    """Room for `n_rows` nodes, which must be more than the longest sequence has frames."""
    return Selection(
        nodes=np.zeros(n_rows, np.int64),
        levels=np.zeros(n_rows + 2, np.int64),
        node_row=np.zeros(len(tree.parent), np.int64),
        frames=np.zeros(n_rows, np.int64),
        frame_row=np.full(len(tree.frames), -1, np.int64),
        sizes=np.zeros(3, np.int64),
        found=np.zeros(n_rows, np.int64),
    )


@njit(cache=True)
def select(tree: Tree, sequences: Integers, into: Selection) -> int:
    """Select the first of `sequences`, as many as there is room for, and return how many."""
    nodes, levels, node_row, frames, frame_row, sizes, found = into
    for row in range(sizes[0]):
        node_row[nodes[row]] = 0
    for row in range(sizes[1]):
        frame_row[frames[row]] = -1
    levels[: sizes[2] + 3] = 0

    n_taken, n_nodes, n_frames, deepest = 0, 1, 0, 0
    for sequence in sequences:
        node = tree.ends[sequence]
        if n_nodes + tree.depth[node] > len(nodes):
            break
        n_taken, deepest = n_taken + 1, max(deepest, tree.depth[node])
        while node and not node_row[node]:
            node_row[node], found[n_nodes] = 1, node
            levels[tree.depth[node] + 2] += 1
            n_nodes += 1
            if frame_row[tree.frame[node]] < 0:
                frame_row[tree.frame[node]], frames[n_frames] = n_frames, tree.frame[node]
                n_frames += 1
            node = tree.parent[node]

    # A counting sort by depth, which moves each level's start down to its own place.
    levels[2] = 1
    for depth in range(3, deepest + 3):
        levels[depth] += levels[depth - 1]
    levels[1] = 1
    for node in found[1:n_nodes]:
        row = levels[tree.depth[node] + 1]
        nodes[row], node_row[node] = node, row
        levels[tree.depth[node] + 1] += 1
    sizes[0], sizes[1], sizes[2] = n_nodes, n_frames, deepest
    return n_taken
