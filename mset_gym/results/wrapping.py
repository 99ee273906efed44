"""Breaking a figure's words into lines that fit, as measured in their own font."""

import re
from collections.abc import Callable
from functools import cache

from matplotlib.text import Text

from mset_gym.results.escaping import MATHS
from mset_gym.results.figures import literal

_MOST_LINES = 6
# Where a line may end, from the place that reads best: a pattern for the letters on both sides.
_BREAKS = (r". [(\[]", r", .?", r". .?", r"=..?")
_LONGEST_WORD = 30  # anything longer is a path, a digest, or in a script that has no spaces


def wrap(text: Text, words: str, room: float, maths: bool) -> int:
    """Have `text` show `words` in lines of up to `room` pixels, and return how many they need.

    A word that is longer than that stays whole.
    """
    side = int(text.get_rotation() == 90)

    @cache
    def fits(line: str) -> bool:
        text.set_text(literal(line, maths))
        return bool(text.get_window_extent().size[side] <= room)

    lines: list[str] = []
    for line in words.split("\n"):
        tokens = re.findall(f"{MATHS}|." if maths else ".", line)
        best, shortest = (_broken(tokens, fits, _BREAKS[first:]) for first in range(2))
        lines += shortest if len(shortest) < len(best) else best
    count = len(lines)
    if count > _MOST_LINES + words.count("\n"):
        lines = [*lines[: _MOST_LINES - 2], "…", lines[-1]]  # names often differ at their end
    text.set_text("\n".join(literal(line, maths) for line in lines))
    return count


def _broken(tokens: list[str], fits: Callable[[str], bool], breaks: tuple[str, ...]) -> list[str]:
    """The lines of `tokens`, which are letters and whole formulas."""
    lines, is_split = [], False
    while len(tokens) > 1 and not fits("".join(tokens)):
        fitting, failing = 1, len(tokens)
        while failing - fitting > 1:
            middle = (fitting + failing) // 2
            fitting, failing = (
                (middle, failing) if fits("".join(tokens[:middle])) else (fitting, middle)
            )
        letters = "".join(token[0] for token in tokens)
        word = re.match(r".[^ =]*=?", letters, re.DOTALL).end()  # type: ignore[union-attr]
        around = {cut: letters[cut - 1 : cut + 2] for cut in range(fitting, 0, -1)}
        may_split = is_split or word > _LONGEST_WORD
        places = (*breaks, r"[_/.-]..?") if may_split else breaks
        cuts = (cut for each in places for cut in around if re.fullmatch(each, around[cut]))
        cut = next(cuts, fitting if may_split else word)
        is_split = cut < word
        if cut == len(tokens):
            break
        lines.append("".join(tokens[:cut]))
        tokens = tokens[cut + (tokens[cut] == " ") :]
    return [*lines, "".join(tokens)]
