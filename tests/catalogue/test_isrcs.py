from monitor.catalogue import Catalogue
from monitor.demo import synth


def test_a_malformed_isrc_and_one_on_two_recordings_are_warned_of(tmp_path):
    catalogue, first, second = Catalogue(tmp_path), synth.spot(1, 5), synth.spot(2, 5)

    def add(samples, id, isrc):
        return [note for note in catalogue.add_samples(samples, id, metadata={"isrc": isrc}).notes if "ISRC" in note]

    assert add(first, "single", "ZZAAA2600001") == add(first, "album", "zz-aaa-26-00001") == []
    assert "has a malformed ISRC, 'ZZAAA26'" in add(second, "other", "ZZAAA26")[0]
    clash = "has the ISRC ZZAAA2600001, and so has album, which is another recording"
    assert add(second, "other", "ZZAAA2600001") == [clash]
    assert catalogue.edit("other", values={"isrc": "ZZAAA2600002"}).notes == ()
    (tmp_path / "sheet.csv").write_text("id,isrc\nother,ZZAAA2600001\n")
    assert catalogue.apply_sheet(tmp_path / "sheet.csv").notes == [f"other {clash}"]
