"""Reads the packed blend.

A sample is a pure function of the seed and its number, so a job that resumes at any step, with any
micro batch, sees the same data in the same order, and keeps no state to do so.
"""

import bisect
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ID_TYPES = {4: "<i4", 8: "<u2"}  # by the code in byte 17 of an .idx file


class Tokens:
    """The ids of some .bin files, end to end."""

    def __init__(self, prefixes: Sequence[Path]) -> None:
        self.files = []
        for prefix in prefixes:
            with open(f"{prefix}.idx", "rb") as index:
                id_type = ID_TYPES[index.read(18)[17]]
            self.files.append(np.memmap(f"{prefix}.bin", dtype=id_type, mode="r"))
        self.starts = [0, *itertools.accumulate(len(file) for file in self.files)]

    def __len__(self) -> int:
        return self.starts[-1]

    def read(self, start: int, count: int) -> NDArray[np.int64]:
        """Returns count ids, going on from the first after the last."""
        parts = []
        while count > 0:
            start %= len(self)
            i = bisect.bisect_right(self.starts, start) - 1
            part = self.files[i][start - self.starts[i] :][:count]
            parts.append(part)
            start, count = start + len(part), count - len(part)
        return np.concatenate(parts).astype(np.int64)


def permute(i: int, size: int, key: str) -> int:
    """Returns where a shuffle of range(size) puts i, without building it: a Feistel network."""
    half = (max(size - 1, 1).bit_length() + 1) // 2
    mask = (1 << half) - 1
    while True:
        left, right = i >> half, i & mask
        for turn in range(4):
            noise = hashlib.blake2b(f"{key}/{turn}/{right}".encode(), digest_size=8).digest()
            left, right = right, left ^ (int.from_bytes(noise) & mask)
        i = left << half | right
        if i < size:
            return i


class Blend:
    """Windows of seq_len + 1 ids, from each corpus in proportion to its share."""

    def __init__(self, corpora: Sequence[Tokens], shares: Sequence[float], seq_len: int, seed: int) -> None:
        self.corpora, self.seq_len, self.seed = corpora, seq_len, seed
        # Shares are rounded as in the training's identity, so that equal identities give equal data.
        exact = [Fraction(float(np.float32(share))) for share in shares]
        self.takes = [share / sum(exact[c:]) for c, share in enumerate(exact)]

    def locate(self, sample: int) -> tuple[int, int]:
        """Returns a sample's corpus, and how many of that corpus's samples come before it.

        Each corpus takes its part, evenly spaced, of the samples that those before it pass over.
        """
        for corpus, take in enumerate(self.takes):
            before = sample * take.numerator // take.denominator
            if (sample + 1) * take.numerator // take.denominator > before:
                return corpus, before
            sample -= before
        raise AssertionError("the last corpus takes every sample")

    def sample(self, number: int) -> NDArray[np.int64]:
        corpus, nth = self.locate(number)
        tokens = self.corpora[corpus]
        windows = -(-len(tokens) // self.seq_len)
        epoch, i = divmod(nth, windows)
        window = permute(i, windows, f"{self.seed}/{corpus}/{epoch}")
        return tokens.read(window * self.seq_len, self.seq_len + 1)

    def batch(self, first: int, size: int) -> NDArray[np.int64]:
        return np.stack([self.sample(first + i) for i in range(size)])


def held_out_windows(tokens: Tokens, seq_len: int, most: int) -> Iterator[NDArray[np.int64]]:
    """Yields up to most windows, evenly spaced. The last of a corpus may be short."""
    windows = -(-(len(tokens) - 1) // seq_len)
    count = min(windows, most)
    for i in range(count):
        start = i * windows // count * seq_len
        yield tokens.read(start, min(seq_len + 1, len(tokens) - start))
