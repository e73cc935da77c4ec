"""What a file's name tells: which feed it belongs to, and perhaps whose it is."""

import re
from itertools import combinations

_CALENDAR_WORDS = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?"
    r"|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
# An id this long is not in a name by chance, even inside a longer word or number.
TELLING_LENGTH = 5


def feed_of(name: str) -> str:
    """The words of a name that stay from night to night: `ward a` for `Ward-A 3 May.csv`."""
    words = re.findall(r"[^\W\d_]+", name.casefold().removesuffix(".gz").rsplit(".", 1)[0])
    return " ".join(word for word in words if not _CALENDAR_WORDS.fullmatch(word))


def possible_ids(name: str) -> list[str]:
    """Every part of a name that would be read as an id if a patient had it."""
    edges = {edge for run in re.finditer(r"\d+|[^\W\d_]+", name) for edge in run.span()}
    parts = {
        name[start:end]
        for start, end in combinations(range(len(name) + 1), 2)
        if end - start >= TELLING_LENGTH or {start, end} <= edges
    }
    return sorted(parts | {part.lstrip("0") for part in parts if part.isdecimal()})
