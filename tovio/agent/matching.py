"""Finding the lines that match a pattern.

Also a program: nothing can interrupt Python's `re`, so an agent's regular expression is compiled and run in a child
that can be killed. For that reason it imports nothing of ours. It answers with the hits, or with what is wrong.
"""

from __future__ import annotations

import marshal
import re
import sys

Hit = tuple[int, int, int, int]  # which text, the line's number, and the offsets of the line and of the match


def find(pattern: str, texts: list[str], first_line: int, limit: int) -> list[Hit]:
    """The first match on each line, from `first_line` of the first text on."""
    search = re.compile(pattern, re.MULTILINE).search
    hits: list[Hit] = []
    for index, text in enumerate(texts):
        number, start, position = 1, 0, 0
        while position < len(text) and (match := search(text, position)):
            number += text.count("\n", start, match.start())
            start = text.rfind("\n", 0, match.start()) + 1
            if start < len(text) and (index or number >= first_line):
                hits.append((index, number, start, match.start()))
                if len(hits) == limit:
                    return hits
            position = text.find("\n", match.start()) + 1 or len(text)
    return hits


if __name__ == "__main__":
    try:
        answer = marshal.dumps(find(*marshal.loads(sys.stdin.buffer.read())))
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        answer = marshal.dumps(str(error))
    sys.stdout.buffer.write(answer)
