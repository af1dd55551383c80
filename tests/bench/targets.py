"""The table that ends a run: each speed target, beside what was measured."""

import statistics

from common import print_table

_rows = []


def span(figures, form="{:.1f}"):
    """One figure, or the least and the most of several."""
    low, high = form.format(min(figures)), form.format(max(figures))
    return low if low == high else f"{low} to {high}"


def add(work, target, peer, ours, ratio, met):
    _rows.append([work, target, peer, ours, ratio, "yes" if met else "**no**"])


def faster(work, times, peer_name, unit, pairs):
    """`pairs` are the peer's and our figures in each case. Every case must meet the target."""
    theirs, ours = zip(*pairs)
    ratios = [peer / own for peer, own in pairs]
    add(
        work,
        f"{times}× less",
        f"{peer_name}: {span(theirs, '{:,.0f}')} {unit}",
        f"{span(ours, '{:,.3g}' if max(ours) < 100 else '{:,.1f}')} {unit}",
        span(ratios) + "×",
        min(ratios) >= times,
    )


def within(work, times, base_name, unit, pairs):
    """`pairs` are the baseline's and our figures in each case."""
    bases, ours = zip(*pairs)
    ratios = [own / base for base, own in pairs]
    add(
        work,
        f"within {times}×",
        f"{base_name}: {span(bases)} {unit}",
        f"{span(ours)} {unit}",
        span(ratios) + "×",
        max(ratios) <= times,
    )


def extra_cpu(work, percent, shares, margin):
    """`shares` are of extra CPU time, and `margin` is half their 95% interval."""
    mean = 100 * statistics.mean(shares)
    ours = f"{mean:+.1f}% ± {100 * margin:.1f}"
    verdict = (
        "yes" if mean <= percent else "unclear" if mean - 100 * margin <= percent else "**no**"
    )
    _rows.append([work, f"+{percent}%", "no agent", ours, f"{1 + mean / 100:.3f}×", verdict])


def print_all():
    if _rows:
        print_table("Targets", ["Work", "Target", "Peer", "Frametap", "Ratio", "Met"], _rows)
