"""Markdown tables."""

from collections.abc import Iterable, Sequence


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 or value == 0 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def table(heading: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"| {heading} |\n|" + " --- |" * len(heading.split("|")))
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |")
    print(flush=True)


def target(what: str, ours: float, theirs: float, most: float) -> None:
    ratio = ours / theirs
    print(f"- {what}: {ratio:.3f}x (target {most}x, {'met' if ratio <= most else 'MISSED'})", flush=True)


def at_least(what: str, ours: float, theirs: float, least: float) -> None:
    ratio = ours / theirs
    print(f"- {what}: {ratio:.2f}x (target {least}x, {'met' if ratio >= least else 'MISSED'})", flush=True)
