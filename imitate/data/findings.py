"""What the checks find, and how many alike become one line."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Flag = Literal[
    "damaged", "partial", "failed", "duplicate", "outlier", "gaps", "frozen", "idle", "constant"
]
"""The faults that single episodes can have."""

MOST_NAMED = 5


@dataclass(frozen=True)
class Finding:
    flag: Flag
    episode: str
    fault: str
    """The same words for all episodes that share a line."""
    detail: str = ""
    cure: str = ""
    """Any that is better than dropping the episode."""


def some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def lines(findings: Iterable[Finding], episodes: int) -> list[str]:
    """One for each fault, in a dataset of that many episodes."""
    alike: dict[str, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(finding.fault, []).append(finding)
    return [_line(group, episodes) for group in alike.values()]


def flagged(findings: Iterable[Finding]) -> dict[str, list[str]]:
    """The ids of all episodes with each flag."""
    ids: dict[str, dict[str, None]] = {}
    for finding in findings:
        ids.setdefault(finding.flag, {})[finding.episode] = None
    return {flag: list(found) for flag, found in ids.items()}


def _line(group: list[Finding], episodes: int) -> str:
    first = group[0]
    names = some([f"{f.episode} ({f.detail})" if f.detail else f.episode for f in group])
    drop = f"Drop them with `imitate data edit --drop-flagged {first.flag}`."
    if len(group) == 1:
        drop = f"Drop it with `imitate data edit --drop {first.episode}`."
    if len(group) == episodes:
        drop = "Correct the recording, or record again."
    count = "episode" if len(group) == 1 else f"{len(group):,} of {episodes:,} episodes:"
    return f"{first.fault} in {count} {names}. {first.cure or drop}"
