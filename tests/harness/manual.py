"""The pages of the manual, and the examples in them."""
import re
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FIGURE = re.compile(r"(?<![:\w])\d[\d,.]*(?: [kMG]?B\b|[dhms](?: \d+[hms])?\b)?")  # but no line number


@dataclass
class Example:
    command: str
    shown: str = ""  # of its output

    def is_borne_out_by(self, output):
        """Figures and line breaks may differ, and [...] stands for anything."""
        def words(text):
            return FIGURE.sub("0", " ".join(text.split()))

        return re.search(".*".join(re.escape(words(piece)) for piece in self.shown.split("[...]")), words(output))


def examples(page):
    """{heading: [Example]}. Each line of an `sh` block is a command, and a `text` block is the last one's output."""
    found = {}
    for heading, text in re.findall(r"^#+ (.*?)\n(.*?)(?=^#+ |\Z)", (CHECKOUT / page).read_text(), re.M | re.S):
        for language, lines in BLOCK.findall(text):
            if language == "sh":
                found.setdefault(heading, []).extend(map(Example, lines.splitlines()))
            else:
                found[heading][-1].shown = lines
    return found


def quoted_words(page):
    """Every word that the page sets as code."""
    text = (CHECKOUT / page).read_text()
    code = [lines for _, lines in BLOCK.findall(text)] + re.findall(r"`([^`]+)`", BLOCK.sub("", text))
    return set(re.findall(r"[-\w]+", " ".join(code)))
