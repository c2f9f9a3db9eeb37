"""One scale for every kind of evidence: *surprise*, minus the log of its chance.

A surprise of 7 is what one ordinary account in a thousand shows, and 14 one in a million.
"""

import numpy as np

FALSE_ALARMS = 0.05  # the accounts of a quiet table that may clear one line's bar by chance
FALSE_SHARE = 0.01  # or, where many clear it, this share of them


def bar(line: np.ndarray) -> float:
    """The surprise from which an account stands out among these (Benjamini and Hochberg)."""
    allowed = np.maximum(FALSE_ALARMS, FALSE_SHARE * np.arange(len(line) + 1))
    bars = np.log(len(line) / allowed)
    return float(bars[np.r_[True, np.sort(line)[::-1] >= bars[1:]]][-1])


def rank_spans(values: np.ndarray) -> np.ndarray:
    """How many of the values are lower than each, and how many are no higher."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.column_stack([counts.cumsum() - counts, counts.cumsum()]).astype(np.int32)[place]


def rank_surprise(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """From the share of the `usual` values that are at least as high."""
    lower = np.searchsorted(np.sort(usual), values)
    return -np.log(np.maximum(len(usual) - lower, 0.5) / len(usual))


def surprise(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """As `rank_surprise`, but a value far beyond the rest is more surprising than the next in line.

    Some value has to be the highest. So the highest few are judged by how fast the values just
    below them thin out, as if the tail went on in that way.
    """
    ranked, usual = rank_surprise(values, usual), np.sort(usual)[::-1]
    middle = usual[len(usual) // 2]
    few = int(min(len(usual) / 20, 5 * np.sqrt(len(usual)), np.sum(usual > middle) / 2))
    if few < 2:
        return ranked
    start, base = usual[few], np.log(len(usual) / np.sum(usual >= usual[few]))
    # How far the values rise for each unit of surprise. The second form serves where many are tied.
    rise = max((start - usual[5 * few - 1]) / np.log(5), (start - middle) / base / 3)
    beyond = base + np.maximum(values - start, 0) / rise
    # However far out it lies, a cluster of several in a hundred is a kind of account, not a fluke.
    most = 3 * ranked + np.log1p(np.maximum(beyond - 3 * ranked, 0))
    return np.where(values > start, np.maximum(np.minimum(beyond, most), ranked), ranked)


def beyond_a_gap(sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The surprise of the widest gap below each of the rising `sizes`, seen `counts` times.

    Ordinary groups come in every size up to the largest, and thin out on the way. Had they gone on
    thinning out as they do just below a gap, its sizes would not all be missing.
    """
    halves = sizes // 2
    from_half = counts.cumsum() - np.r_[0, counts.cumsum()][sizes.searchsorted(halves)]
    thinning = np.where(sizes > 1, np.log(from_half / counts) / (sizes - halves).clip(1), 2)
    return np.maximum.accumulate(np.r_[0, thinning[:-1] * (np.diff(sizes) - 1)])[: len(sizes)]


def together(total: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """The surprise of `count` independent findings whose own add up to `total` (Chernoff)."""
    mean = np.maximum(total / np.maximum(count, 1), 1)
    return count * (mean - 1 - np.log(mean))
