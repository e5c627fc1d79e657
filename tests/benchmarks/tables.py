"""Rounds of measurements, and their medians as Markdown."""

import statistics


def medians(rounds, measures):
    """`measures` maps a name to a function that gives a dict of figures. They take turns, so noise hits them alike."""
    runs = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {
        name: {
            key: statistics.median(run[name][key] for run in runs)
            for key in runs[0][name]
            if all(key in run[name] for run in runs)
        }
        for name in measures
    }


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(corner, columns, rows):
    print(f"\n| {corner} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def against(figures, name, key, ours="mcpcore"):
    """A figure, and how many times better ours is."""
    if key not in figures[name]:
        return "n/a"
    value, own = figures[name][key], figures[ours][key]
    ratio = own / value if key.endswith("/s") else value / own
    return number(value) + ("" if name == ours else f" ({ratio:.{2 if ratio < 2 else 1}f}x)")


def print_by_library(title, figures, ours="mcpcore"):
    keys = list(figures[ours])
    print_table(title, keys, {name: [against(figures, name, key, ours) for key in keys] for name in figures})
