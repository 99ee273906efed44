"""Users' text in LaTeX: it stays text, unless they opt in to maths between dollar signs."""

import re
import unicodedata

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SYMBOLS = {"ε": "varepsilon", "λ": "lambda", "Λ": "Lambda", "√": "surd", "∞": "infty"}
_SYMBOLS |= {"≤": "leq", "≥": "geq", "≈": "approx"}


def _command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1]
    return _SYMBOLS.get(letter) or (name.capitalize() if letter.isupper() else name.lower())


_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # pdfLaTeX stops at these.
    | {letter: rf"\ensuremath{{\{_command(letter)}}}" for letter in [*_GREEK, *_SYMBOLS]}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a row, the line break before would take these for its options.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)

MATHS = r"\$[^$]+\$"


def on_one_line(text: object) -> str:
    """`text`, with a space for each control character."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", str(text))


def split_maths(text: str, maths: bool) -> list[str]:
    """Text and maths in turn, starting with text. Unless `maths` is true, all of it is text."""
    return re.split(f"({MATHS})", text) if maths else [text]


def for_latex(text: str, maths: bool = False, breakable: bool = False) -> str:
    """`text`, escaped. If `breakable`, a line may end within a long word."""
    parts = split_maths(on_one_line(text), maths)
    for place in range(0, len(parts), 2):
        pieces = re.split(r"(?<=\S{6})(?=\S{6})", parts[place]) if breakable else [parts[place]]
        escaped = (re.sub("-(?=-)", "-{}", piece.translate(_LATEX)) for piece in pieces)
        parts[place] = r"\penalty5000{}".join(escaped)
    return "".join(parts)
