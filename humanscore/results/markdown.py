"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable

from humanscore.results.result import Bold, TextTable

_MARKUP = re.compile(r"[\\`*_|<>&~$]|(?<=\])[(\[:]|^[#+-](?=.)")


def markdown_text(text: str) -> str:
    """The text on one line, with a backslash before whatever Markdown or HTML would act on."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _cell(text: str) -> str:
    return f"**{markdown_text(text)}**" if isinstance(text, Bold) else markdown_text(text)


def markdown(sections: Iterable[str | TextTable]) -> str:
    """Sentences as paragraphs, and tables under their titles."""
    parts = []
    for section in sections:
        if isinstance(section, str):
            parts.append(markdown_text(section))
        else:
            lines = [f"| {' | '.join(map(_cell, row))} |" for row in (section.header, *section.rows)]
            lines.insert(1, "|" + " --- |" * len(section.header))
            parts += [markdown_text(section.title), "\n".join(lines)]
    return "\n\n".join(filter(None, parts)) + "\n"
