"""Past plays follow their reference's names."""

from dataclasses import replace
from pathlib import Path

import pytest

from monitor.catalogue import Catalogue
from monitor.ledger import CorrectionError, Corrections
from store.journal import Journal
from tests.support.catalogue import write_wav
from tests.support.journal import air, events
from tests.support.recorded import NOON

DAY = 86400


@pytest.fixture
def journal(tmp_path, catalogue):
    with Journal(catalogue.copy(tmp_path / "data")) as journal:
        journal.streams.declare("radio", "UTC")
        yield journal


@pytest.fixture
def own(tmp_path, journal):
    return Catalogue(tmp_path / "data")


@pytest.fixture
def aired(journal, own):
    """Puts a play of a reference on record at noon on each of these days of June 2026."""
    return lambda id, *days, **more: [
        air(journal, "radio", own.get(id), NOON + (day - 1) * DAY, **more) for day in days
    ]


@pytest.fixture
def column(run):
    return lambda name, *words: [row[name] for row in run(*(words or ["plays"]), "--format", "jsonl").rows]


def test_a_spot_first_added_as_music_and_its_advertiser_given_later_are_in_the_proof(run, column, song):
    write_wav(Path("sale.wav"), song(7, 6))
    run("add", "sale.wav")
    with Journal(Path("data")) as journal:
        air(journal, "radio", Catalogue("data").get("sale"), NOON)
        assert run("add", "sale.wav", "--kind", "spot").stdout == "1 updated; past plays amended: 1\n"
        assert column("category", "report", "proof") == ["counted"]

        Path("spots.csv").write_text("file,advertiser\nsale.wav,Fresh Mart\n")
        run("add", "sale.wav", "--metadata", "spots.csv", "--author", "ann")
        assert column("plays", "report", "airplay", "--advertiser", "Fresh Mart") == [1]
        assert run("add", "sale.wav", "--metadata", "spots.csv").stdout == "1 unchanged\n"
        assert [event["data"]["reason"] for event in events(journal, "play.amended")] == [
            "kind changed from music to spot",
            "advertiser Fresh Mart was given",
        ]
        (id,) = column("id")
        assert journal.plays.amendments(id)[-1].author == "ann"
        with pytest.raises(CorrectionError, match="no correction to undo"):
            Corrections(journal).undo(id, "why")


def test_a_changed_value_applies_from_now_or_from_a_date_and_all_reports_agree(run, column, aired):
    aired("spot-1", 2, 4, 6)
    assert run("edit", "spot-1", "Advertiser name=New").stdout == "updated; past plays amended: 0\n"
    assert run("edit", "spot-1", "title=Other").status == 0
    assert run("edit", "spot-1", "advertiser=New", "--since", "2026-06-04").stdout.endswith("amended: 2\n")
    assert column("advertiser") == column("advertiser", "report", "proof") == ["Shop 1", "New", "New"]
    assert column("title") == ["Spot 1"] * 3
    airplay = run("report", "airplay", "--by", "total", "--format", "jsonl").rows
    assert [(row["advertiser"], row["plays"]) for row in airplay] == [("New", 2), ("Shop 1", 1)]
    assert column("advertiser", "plays", "--search", "new") == ["New", "New"]


def test_a_play_that_is_found_later_gets_the_names_of_its_own_day(run, column, aired):
    run("edit", "spot-1", "advertiser=B", "--since", "2026-06-10")
    run("edit", "spot-1", "advertiser=C", "--since", "2026-06-20")
    run("edit", "spot-1", "advertiser=C", "--since", "2026-06-15")
    aired("spot-1", 9, 10, 16, 21)
    assert column("advertiser") == ["Shop 1", "B", "C", "C"]


def test_a_worker_with_the_old_catalogue_gives_a_play_with_the_new_names(run, journal, own):
    stale = own.get("song-1")
    journal.air.add_connection("radio", NOON - 5)
    run("edit", "song-1", "advertiser=Acme", "--kind", "spot")
    play = air(journal, "radio", stale, NOON)
    assert (play.reference.kind, play.reference.metadata["advertiser"], play.at_connect) == ("spot", "Acme", True)


def test_a_sheet_is_applied_without_the_audio(run, column, aired, listed):
    aired("song-1", 1)
    Path("all.csv").write_text(run("list", "--format", "csv").stdout)
    assert run("add", "--metadata", "all.csv").stdout == "5 unchanged\n"
    Path("labels.csv").write_text(
        "File name;ISRC;Ad-ID;Label;Last day\n;zz-aaa-26-00001;;North;\nSONG-2;;;South;\n;;SHOP0001000;;2026-06-30\n"
        "spot-2;;;;03/04/2026\nnobody.wav;;;West;\n"
    )
    outcome = run("add", "--metadata", "labels.csv")
    assert (outcome.status, outcome.stdout) == (1, "1 failed, 3 updated; past plays amended: 1\n")
    assert "line 5: valid_to is '03/04/2026'" in outcome.stderr
    assert "line 6: no reference matches nobody.wav" in outcome.stderr
    assert (column("label"), listed()["song-2"]["label"], listed()["spot-1"]["valid_to"]) == (
        ["North"],
        "South",
        "2026-06-30",
    )


def test_a_sheet_finds_the_files_that_were_added_and_refuses_to_guess_between_them(run, music, listed):
    for seed, name in enumerate(["a/one.wav", "b/one.wav", "two.wav"]):
        music(name, seed)
    run("add", "music")
    Path("s.csv").write_text("file,title\none.wav,Either\nC:\\disk\\music\\b\\one.wav,B\ntwo,Two\n")
    assert "'one.wav' fits several references" in run("add", "--metadata", "s.csv").stderr
    assert [row["title"] for row in listed().values()] == [None, "B", "Two"]


@pytest.mark.parametrize("by_removing", [True, False])
def test_an_id_that_is_reused_does_not_inherit_another_recordings_plays(column, journal, own, aired, song, by_removing):
    def put(seed, **metadata):
        if by_removing:
            own.remove("cart")
        return own.add_samples(song(seed), "cart", metadata=metadata, replace=True)

    own.add_samples(song(1), "cart", kind="spot")
    (old,) = aired("cart", 1)
    assert put(2, advertiser="Second").amended_plays == 0
    aired("cart", 2)
    Corrections(journal).undo(Corrections(journal).mark_false(old.id, "a slip").id, "it did air")
    own.edit("cart", values={"campaign": "Spring"})
    assert (column("advertiser"), column("campaign")) == ([None, "Second"], [None, "Spring"])
    assert column("plays", "report", "airplay", "--by", "total") == [1, 1]

    assert put(1, advertiser="First").amended_plays == 1
    assert column("advertiser") == ["First", "Second"]


def test_a_spot_that_is_added_again_without_its_sheet_keeps_its_past_plays(column, own, aired, catalogue):
    aired("spot-2", 1)
    own.remove("spot-2")
    for _ in range(2):
        assert own.add_samples(catalogue.audio["spot-2"], "spot-2").reference.kind == "music"
    assert column("advertiser", "report", "proof") == ["Shop 2"]


def test_a_duplicates_reports_lead_to_the_plays_that_name_it(run, column, aired):
    aired("spot-1", 1)
    aired("spot-1", 2, 3, copies=("it's a copy",))
    assert column("reference", "report", "proof", "--reference", "it's a copy") == ["spot-1"] * 2
    month = ("report", "airplay", "--by", "total", "--from", "2026-06-01", "--to", "2026-06-30")
    assert column("plays", *month, "--reference", "it's a copy") == [2]
    assert column("plays", *month, "--reference", "it's a copy", "--reference", "spot-1") == [3]
    assert "another id of the same recording, such as 'spot-1'" in run("plays", "--reference", "it's a copy").stderr


def test_an_airing_outside_the_valid_days_is_totalled_apart(run, column, aired):
    aired("spot-1", 1, 2, 3)
    run("edit", "spot-1", "valid_from=2026-06-02", "valid_to=2026-06-03")
    aired("spot-1", 4)
    assert column("category", "report", "proof") == ["outside_dates", "counted", "counted", "outside_dates"]
    month = ("report", "airplay", "--by", "total", "--from", "2026-06-01", "--to", "2026-06-30")
    assert (column("plays", *month), column("outside_dates", *month)) == ([2], [2])
    assert "spots outside their valid days, 2 plays" in run("report", "proof").stdout
    assert "comes after its last" in run("edit", "spot-1", "valid_to=2026-06-01").stderr


@pytest.mark.parametrize("mix_first", [True, False])
def test_a_song_within_a_mix_counts_and_one_within_a_spot_does_not(run, column, journal, own, mix_first):
    mix = replace(own.get("song-2"), duration_s=600.0)
    entries = [(mix, NOON, None), (own.get("song-1"), NOON + 100, mix.id)]
    for reference, start, within in entries if mix_first else entries[::-1]:
        air(journal, "radio", reference, start, within=within)
    month = ("report", "airplay", "--by", "total", "--from", "2026-06-01", "--to", "2026-06-30")
    assert (column("reference", "report", "cue-sheet"), column("plays", *month)) == (["song-2", "song-1"], [1, 1])
    assert [event["data"]["within_kind"] for event in events(journal) if event["data"]["within"]][-1] == "music"

    run("edit", mix.id, "--kind", "spot")
    assert (column("reference", "report", "cue-sheet"), column("within_spot", *month)) == ([], [0, 1])
