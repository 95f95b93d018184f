import csv
import io
import json
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.sheets.tabular import FORMATS, ByColumn, render


def read_csv(rows, columns):
    return list(csv.reader(io.StringIO("".join(render(rows, columns, "csv")), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+33 1", "-x", "@home", "\tx", "\r=x", " =x"])
def test_text_that_starts_like_a_formula_stays_text(text):
    assert read_csv([{text: text}, {text: [text]}, {text: "a=b"}], [text]) == [[f"'{text}"]] * 3 + [["a=b"]]


def test_numbers_stay_numbers_and_nothing_is_empty():
    rows = [{"a": -1.5, "b": True, "c": "x;=y"}, {"a": None, "b": None}, {"a": 3, "b": False, "c": ["p", "q"]}]
    assert "".join(render(rows, "abc", "csv")) == 'a,b,c\r\n-1.5,true,"x;=y"\r\n,,\r\n3,false,"p; q"\r\n'


@settings(max_examples=100)
@given(st.lists(st.tuples(*[st.text('a,;"\r\né ').map(str.lstrip)] * 2), max_size=5), st.sampled_from(["x", "xy"]))
def test_any_csv_reader_gets_the_text_back(pairs, columns):
    rows = [{"x": x, "y": y} for x, y in pairs]
    assert read_csv(rows, columns) == [list(columns), *([row[name] for name in columns] for row in rows)]


def test_a_table_is_aligned_in_any_script_and_cannot_command_a_terminal():
    rows = [{"title": "東京", "plays": 7}, {"title": "a\x1b[2J\nb", "plays": 1234567}]
    assert "".join(render(rows, ["title", "plays"], "table")).splitlines() == [
        "title      plays",
        "東京           7",
        "a [2J b  1234567",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_rows_made_by_column_come_out_the_same(format):
    batches = [{"a": ["x"], "b": [1]}, {"a": ["=longer", None], "b": [2.5, 3]}]
    rows = [{"a": "x", "b": 1}, {"a": "=longer", "b": 2.5}, {"a": None, "b": 3}]
    assert list(render(ByColumn(iter(batches)), "ba", format)) == list(render(rows, "ba", format))


def test_json_lines_hold_whole_rows():
    assert json.loads("".join(render([{"a": "=x", "b": [1]}], ["a"], "jsonl"))) == {"a": "=x", "b": [1]}


@pytest.mark.parametrize("format", FORMATS)
def test_rows_are_rendered_as_they_come(format):
    assert "499" in "".join(islice(render(({"n": n} for n in count()), ["n"], format), 2))
