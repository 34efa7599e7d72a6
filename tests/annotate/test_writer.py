"""Writes that share a commit."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from sqlalchemy import event

from annotate.writer import Writer
from db.settings import get_setting, set_setting
from tests.annotate.desk_support import change


def append(number, failing, connection):
    set_setting(connection, "order", [*get_setting(connection, "order", []), number])
    if number == failing:
        raise ValueError(number)
    return number


@pytest.mark.parametrize("failing", [None, 0, 7])
def test_each_write_counts_once_and_in_order_whichever_other_fails(study, failing):
    async def crowd():
        writer = Writer(study)
        writes = [writer.write(partial(append, number, failing)) for number in range(50)]
        return await asyncio.gather(*writes, return_exceptions=True)

    commits = []
    event.listen(study.database.engine, "commit", commits.append)
    with ThreadPoolExecutor(1) as thread:  # Playwright may have a loop running in this one.
        outcomes = thread.submit(asyncio.run, crowd()).result()
    assert failing is not None or len(commits) < 50
    saved = [number for number in range(50) if number != failing]
    assert [outcome for outcome in outcomes if not isinstance(outcome, ValueError)] == saved
    assert change(study, get_setting, "order") == saved
