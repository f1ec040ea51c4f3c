"""A summary of results, as text, HTML and CSV."""

import csv
import html
import io
from collections.abc import Iterator, Sequence
from typing import Any

from go_rl.arena.statistics import Tally

Summary = dict[str, Any]
Rows = list[list[str]]


def text_table(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def csv_table(rows: list[dict[str, Any]]) -> bytes:
    """Each row has a "name". One that a spreadsheet would run as a formula gets a leading quote."""
    rows = [row | {"name": "'" + row["name"]} if row["name"].startswith(tuple("=+-@")) else row for row in rows]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().encode("utf-8-sig")  # Without a byte order mark, Excel misreads accents.


def as_text(names: Sequence[str], summary: Summary) -> str:
    blocks = (block if isinstance(block, str) else f"\n{text_table(block)}\n" for block in _blocks(names, summary))
    return "\n".join(blocks).replace("\n\n\n", "\n\n").rstrip()


def as_html(names: Sequence[str], summary: Summary) -> str:
    def escape(text: str) -> str:
        return html.escape(text).replace("$", "<span>$</span>")  # Jupyter would typeset $...$ as mathematics.

    def draw(rows: Rows) -> str:
        tags = ["th"] + ["td"] * (len(rows) - 1)
        lines = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True))
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"

    return "".join(
        f"<p>{escape(each)}</p>" if isinstance(each, str) else draw(each) for each in _blocks(names, summary)
    )


def as_csv(summary: Summary) -> bytes:
    """The standings, and the points taken from each opponent."""
    rows = []
    for standing in summary["standings"]:
        tally = _tally(standing)
        row = {key: standing[key] for key in ("name", "elo", "elo_error", "games", *Tally._fields)}
        shares = zip(("share", "share_low", "share_high"), (tally.share, *standing["interval"]), strict=True)
        row |= {key: round(share, 4) for key, share in shares}
        row |= {f"{key}_{side}": standing[side][key] for side in ("as_black", "as_white") for key in Tally._fields}
        row |= {key: standing[key] for key in ("distinct_games", "forfeits")}
        row |= {f"against {other}": met.points if met.games else "" for other, met in _against_each(standing, summary)}
        rows.append(row)
    return csv_table(rows)


def _blocks(names: Sequence[str], summary: Summary) -> Iterator[str | Rows]:
    """The parts of the report. Each is a sentence, or a table whose first row is its header."""
    games, distinct, standings = summary["games"], summary["distinct_games"], summary["standings"]
    title = " against ".join(names) if len(names) == 2 else f"{len(names)} entrants"
    yield f"{title}, {games} game{'s' * (games != 1)} ({distinct} distinct)"
    if games:
        yield from _match(names[0], summary) if len(names) == 2 else _tournament(summary)
    if "sprt" in summary:
        yield _verdict(names[0], summary["sprt"])
    for standing in standings:
        reasons = list(standing["reasons"].items())
        yield from (f"In {count} game{'s' * (count != 1)}, {reason}" for reason, count in reasons[:3])
        if reasons[3:]:
            yield f"In {sum(count for _, count in reasons[3:])} more, {standing['name']} forfeits for other reasons"
    if 2 * distinct < games - summary["forfeits"]:
        yield "Most games are repeats, which do not narrow the intervals: try a longer random opening."


def _match(name: str, summary: Summary) -> Iterator[str | Rows]:
    sides = {"in all": summary, "as Black": summary["as_black"], "as White": summary["as_white"]}
    rows = [[label, *map(str, _tally(side)), _share(side)] for label, side in sides.items()]
    yield [["", "won", "drawn", "lost", "share (95%)"], *rows]
    standing = next(each for each in summary["standings"] if each["name"] == name)
    # The two ratings sum to 0, so their difference is twice either one.
    yield f"Elo of {name} over its opponent: {2 * standing['elo']:+.0f} +/- {2 * standing['elo_error']:.0f} (95%)"


def _verdict(name: str, test: Summary) -> str:
    (low, high), ratio = test["elo"], f"log-likelihood ratio {test['llr']:+.2f}, bounds +/- {test['bound']:.2f}"
    if test["passed"] is None:
        return f"SPRT is undecided between {low:+g} and {high:+g} Elo ({ratio}): it needs more distinct games."
    if test["passed"]:
        return f"SPRT passed: the Elo of {name} over its opponent is above {low:+g} ({ratio})."
    return f"SPRT failed: the Elo of {name} over its opponent is below {high:+g} ({ratio})."


def _tournament(summary: Summary) -> Iterator[Rows]:
    header = ["", "Elo (95%)", "won", "drawn", "lost", "share (95%)", "as Black", "as White", "distinct"]
    table, cross = [header], [["points against", *(str(rank + 1) for rank in range(len(summary["standings"])))]]
    for rank, each in enumerate(summary["standings"], 1):
        label, elo = f"{rank} {each['name']}", f"{each['elo']:+.0f} +/- {each['elo_error']:.0f}"
        shares = map(_share, (each, each["as_black"], each["as_white"]))
        table.append([label, elo, *map(str, _tally(each)), *shares, str(each["distinct_games"])])
        points = (f"{met.points:g}/{met.games}" if met.games else "-" for _, met in _against_each(each, summary))
        cross.append([label, *points])
    yield from (table, cross)


def _against_each(standing: Summary, summary: Summary) -> Iterator[tuple[str, Tally]]:
    """A row of the cross table."""
    for name in (other["name"] for other in summary["standings"]):
        yield name, _tally(standing["against"][name]) if name in standing["against"] else Tally(0, 0, 0)


def _tally(numbers: Summary) -> Tally:
    return Tally(numbers["wins"], numbers["draws"], numbers["losses"])


def _share(numbers: Summary) -> str:
    low, high = numbers["interval"]
    return f"{_tally(numbers).share:.0%} ({100 * low:.0f}-{100 * high:.0f})" if numbers["games"] else "-"
