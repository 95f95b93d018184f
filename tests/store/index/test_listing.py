from dataclasses import replace
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from store.index import Index, listing
from tests.support.index import SCHEMES, addition

IDS = st.text("ab\0ж", min_size=1, max_size=3)
TITLES = st.none() | st.text("ab ж", max_size=12)
"""None removes the reference."""


@settings(max_examples=30)
@given(st.lists(st.dictionaries(IDS, TITLES, max_size=12), max_size=4), st.lists(st.text("ab ж", max_size=5)))
def test_a_search_finds_what_a_plain_one_does_however_the_blocks_were_split(tmp_path_factory, changes, searches):
    index, titles = Index(tmp_path_factory.mktemp("data")), {}
    with index.writer() as writer, mock.patch.object(listing, "_ROWS_A_BLOCK", 2):
        writer.set_methods(SCHEMES)
        for change in changes:
            new = [(addition(id, frames=1), {"title": title}) for id, title in change.items() if title is not None]
            writer.change(
                add=[replace(each, reference=replace(each.reference, metadata=metadata)) for each, metadata in new],
                remove=[id for id, title in change.items() if title is None],
            )
            titles = {id: title for id, title in (titles | change).items() if title is not None}
    snapshot = index.snapshot()
    for text in "", "a", "ab", *searches:
        wanted = [id for id in sorted(titles) if all(word in f"{id}\n{titles[id]}" for word in text.split())]
        assert [snapshot.reference(number).id for number in snapshot.search(text)] == wanted


def test_codes_are_found_however_they_are_spelled_and_hardly_any_others(tmp_path):
    codes = ["ACME-000 1H", "acme0001h", "XACME0001H", "ACME0001", "Ｂé-1", "1", "夏", "two\nlines", "ZZAAA2600001"]
    with Index(tmp_path).writer() as writer, mock.patch.object(listing, "_ROWS_A_BLOCK", 2):
        writer.set_methods(SCHEMES)
        new = [(addition(f"id-{n}", frames=1), {"title": "a b", "ad_id": code}) for n, code in enumerate(codes)]
        writer.change(add=[replace(each, reference=replace(each.reference, metadata=own)) for each, own in new])
    found = Index(tmp_path).snapshot().with_codes
    assert found(["Acme0001H"]) == [0, 1]
    assert found(["be1", "zzaaa2600001", "夏"]) == [4, 6, 8]
    assert found(["1", "lines"]) == [5, 7]
    assert found([]) == found(["ZZAAA2600002", "ACME"]) == Index(tmp_path / "none").snapshot().with_codes(["1"]) == []
