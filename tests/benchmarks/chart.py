"""The README's chart: one panel of bars for each headline figure."""

from tests.benchmarks.tables import number

LABELS, PANEL, BAR, ROW, TOP = 120, 190, 125, 24, 58
COLORS = {"mcpcore": "#1f6feb", "floor": "#d0d7de"}


def draw(figures):
    keys = list(figures["mcpcore"])
    width, height = LABELS + PANEL * len(keys), TOP + ROW * len(figures) + 8
    parts = [f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>']
    for row, name in enumerate(figures):
        weight = "bold" if name == "mcpcore" else "normal"
        parts.append(
            f'<text x="{LABELS - 10}" y="{TOP + ROW * row + 13}" text-anchor="end" font-weight="{weight}">{name}</text>'
        )
    for column, key in enumerate(keys):
        left, largest = LABELS + PANEL * column, max(each[key] for each in figures.values())
        better = "more" if key.endswith("/s") else "less"
        parts.append(f'<text x="{left}" y="26" font-weight="bold">{key}</text>')
        parts.append(f'<text x="{left}" y="43" font-size="11" fill="#57606a">{better} is better</text>')
        for row, (name, each) in enumerate(figures.items()):
            top, length = TOP + ROW * row, max(1, round(BAR * each[key] / largest))
            parts.append(
                f'<rect x="{left}" y="{top}" width="{length}" height="17" fill="{COLORS.get(name, "#8c959f")}"/>'
            )
            parts.append(f'<text x="{left + length + 5}" y="{top + 13}">{number(each[key])}</text>')
    frame = f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#1f2328"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
