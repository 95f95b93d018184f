"""Closings, holds and edits that reach past plays, through the API and the pages."""

from tests.support.journal import air


def post(site, path, status=200, **body):
    answer = site.ask("POST", f"/api/v1/{path}", json=body)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_a_closed_day_keeps_its_names_until_it_is_reopened(own_site):
    def advertisers(**more):
        return {play["advertiser"] for play in own_site.get("/api/v1/plays", kind="spot", **more)["items"]}

    assert "is not over yet" in post(own_site, "closings", 400, day="2199-01")["detail"]
    assert post(own_site, "closings", day="2026-03", reason="<b>invoice</b>")["items"][0]["day"] == "2026-03-31"
    edit = {"metadata": {"advertiser": "Acme"}, "since": "2026-03-01"}
    assert own_site.ask("PATCH", "/api/v1/references/spot-1", json=edit).status_code == 200
    assert (advertisers(), advertisers(include_changes="true")) == ({"Shop 1"}, {"Acme"})
    changes = own_site.get("/api/v1/reports/changes", advertiser=["Shop 1", "Other"])["items"]
    assert [(row["reason"], row["author"]) for row in changes] == [
        ("advertiser changed from Shop 1 to Acme", "main token")
    ] * 2
    assert "&lt;b&gt;invoice" in own_site.get("/billing")
    assert "Changed since their days were closed: 2 plays" in own_site.get("/reports/changes/preview")
    assert "Acme" in own_site.get("/plays", include_changes="true", reference="spot-1", present_recording="true")

    post(own_site, "closings/reopen", day="2026-03-31")
    assert advertisers() == {"Acme"}
    assert own_site.get("/api/v1/closings")["items"][0]["reopened_by"] == "main token"

    sheet = {"file": ("labels.csv", "id,label\nsong-1,North\nnobody,South\n")}
    answer = own_site.ask("POST", "/metadata-sheet", files=sheet, data={"since": ""})
    assert "Past plays amended: 1" in answer.text and "labels.csv, line 3: no reference matches nobody" in answer.text
    assert own_site.ask("POST", "/api/v1/metadata-sheet", files=sheet).json()["unchanged"] == 1


def test_air_is_held_and_released(own_site):
    hold = post(own_site, "holds", 201, stream="paris", reason="order 7", **{"from": "2026-03-28", "to": "2026-03-28"})
    assert hold.pop("warning").startswith("the recorded air of paris has only 20")
    assert own_site.get("/api/v1/holds")["items"] == [hold]
    assert own_site.get("/api/v1/plays", **{"from": "2026-03", "to": "2026-03"})["items"]
    assert "order 7" in own_site.get("/billing") and "has only" not in own_site.get("/billing")
    assert "the recorded air of paris has only 20" in own_site.get("/billing", placed=hold["id"])
    statuses = [own_site.ask("DELETE", f"/api/v1/holds/{hold['id']}").status_code for _ in range(2)]
    assert (statuses, own_site.get("/api/v1/holds")["items"]) == ([204, 404], [])


def test_a_references_page_counts_the_plays_that_name_it_but_not_those_of_other_audio(own_site):
    def page(id):
        return own_site.get(f"/catalogue/{id}", to="2026-03-30")

    start = own_site.journal.plays.get(own_site.plays[0]).start + 1000
    assert "not heard on these days" in page("spot-2")
    air(own_site.journal, "paris", own_site.catalogue.get("spot-1"), start, copies=("spot-2",))
    assert "another id of the same recording" in page("spot-2")

    own_site.journal.names.vacate("song-1", "old audio")
    assert "not heard on these days" not in page("song-1")
    own_site.journal.names.occupy(own_site.catalogue.get("song-1"), "new audio")
    assert "not heard on these days" in page("song-1")
