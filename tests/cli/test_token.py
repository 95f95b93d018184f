import pytest

from store.journal import Journal
from store.journal.tokens import digest
from tests.support.cli import airtally


@pytest.fixture
def token(tmp_path):
    return lambda *words: airtally("token", *words, "--data", tmp_path / "data", "--format", "jsonl")


def test_tokens_are_added_listed_and_removed(token, tmp_path):
    scope = "--advertiser", " Café Ümit ", "--advertiser", "Acme, Inc.", "--stream", "paris"
    secret = token("add", "Ümit", "--role", "viewer", *scope, "--author", "ann").stdout.splitlines()[-1]
    token("add", "admin", "--role", "admin", "--expires", "2099-01-01T12:00Z")
    admin, customer = token("list").rows
    assert (admin["role"], admin["expires_at"][:7], admin["advertisers"]) == ("admin", "2099-01", [])
    assert (customer["advertisers"], customer["author"]) == (["Café Ümit", "Acme, Inc."], "ann")
    with Journal(tmp_path / "data") as journal:
        assert journal.tokens.in_force(digest(secret)).name == "Ümit"
        assert token("remove", "Ümit").status == 0
        assert journal.tokens.in_force(digest(secret)) is None
    assert "no token is named 'Ümit'" in token("remove", "Ümit").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "ann"], "needs a --role"),
        (["add", "--role", "viewer"], "token add NAME"),
        (["add", "ann", "--role", "admin", "--stream", "paris"], "only a viewer"),
        (["add", "ann", "--role", "viewer", "--advertiser", ""], "is blank"),
        (["add", "ann", "--role", "viewer", "--expires", ""], "is not a date"),
        (["remove", "ann", "--stream", "paris"], "only for `token add`"),
    ],
)
def test_a_doubtful_command_makes_no_token(token, words, cause):
    refused = token(*words)
    assert (refused.status, refused.stdout, cause in refused.stderr) == (2, "", True)
    assert token("list").rows == []
