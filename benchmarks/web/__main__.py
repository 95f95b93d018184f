"""Time every page and paged call on a large installation, and an event's way to a client while the server is busy.

    python -m benchmarks.web DATA [--customers]

What is missing in DATA is built, which takes 2.3 GB and about two minutes. The run adds a few plays and corrections.
With `--customers` it times the answers to tokens that have a scope instead. It fails if an answer takes 200 ms or more.
"""

import argparse
import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from benchmarks.web import installation
from monitor.sheets.tabular import Row, render

_RUNS = 5
_LIMIT_MS = 200
_FILTERS = [
    "",
    "stream=radio-150",
    "reference=spot-000005",
    "reference=song-099999",
    "from=2026-12-15&to=2026-12-15",
    "kind=spot&stream=radio-007&to=2026-12-10",
    "advertiser=Advertiser+1",
    "campaign=Campaign+1",
    "search=love",
    "search=amber+blue+city",
    "search=absent",
    "search=artist+77&stream=radio-001",
    "status=false",
    "status=all",
]
_SEARCHES = ["", "search=love+night", "search=absent", "kind=spot", "cursor=song-090000"]
_SCOPES = {
    "advertiser": {"advertisers": ["Advertiser 1"]},  # One of its spots is among the hits of every stream.
    "agency": {"advertisers": [f"Advertiser {number}" for number in range(8, 58)]},
    "label": {"labels": ["Label 1"]},
    "station": {"streams": ["radio-001"]},
    "group": {"streams": [f"radio-{number:03}" for number in range(1, 13)]},
    "local advertiser": {"advertisers": ["Advertiser 500"], "streams": ["radio-001", "radio-002", "radio-003"]},
}
_CUSTOMERS_FILTERS = [
    "",
    "from=2026-12-15&to=2026-12-15",
    "stream=radio-001",
    "search=love",
    "search=absent",
    "status=all",
]
_LOADS = {
    "idle": [],
    "a month's report and an export": ["/api/v1/reports/airplay?format=csv", "/api/v1/plays/export"],
    "four clients asking for pages": [
        "/",
        "/catalogue?search=love",
        "/plays?search=absent",
        "/streams/radio-001?date=2026-12-15",
    ],
}


class _Client(requests.Session):
    def __init__(self, url: str, token: str) -> None:
        super().__init__()
        self.url, self.token, self.trust_env = url, token, False
        self.headers["Authorization"] = f"Bearer {token}"

    def ask(self, path: str, body: object = None, stream: bool = False) -> requests.Response:
        answer = self.request("POST" if body else "GET", self.url + path, json=body, stream=stream)
        answer.raise_for_status()
        return answer


def _paths(client: _Client) -> list[str]:
    middle = client.ask("/api/v1/plays?to=2026-12-15").json()
    plays = [*_FILTERS, f"cursor={middle['next_cursor']}"]
    return [
        "/",
        "/streams/radio-001?date=2026-12-15",
        *(f"/plays?{query}" for query in plays),
        f"/plays/{middle['items'][0]['id']}",
        *(f"/catalogue?{query}" for query in _SEARCHES),
        *(f"/catalogue/{id}?to=2026-12-31" for id in ("song-000001", "spot-000005", "song-099999")),
        "/reports",
        "/integrate",
        *(f"/api/v1/plays?{query}" for query in [*plays, "limit=1000", "order=oldest"]),
        *(f"/api/v1/references?{query}" for query in [*_SEARCHES, "limit=1000"]),
        "/api/v1/streams",
        "/api/v1/streams/radio-001/outages?from=2026-12-01",
        "/metrics",
    ]


def _customers_paths(client: _Client) -> list[str]:
    first = client.ask("/api/v1/plays?to=2026-12-15&limit=1").json()
    filters = [*_CUSTOMERS_FILTERS, *([f"cursor={first['next_cursor']}"] if first["next_cursor"] else [])]
    return [
        "/",
        "/now",
        "/campaigns?to=2026-12-31&day=2026-12-20&hour=8",
        "/streams/radio-001?date=2026-12-15",
        *(f"/plays?{query}" for query in filters),
        *(path for play in first["items"] for path in (f"/plays/{play['id']}", f"/catalogue/{play['reference']}")),
        "/catalogue",
        "/catalogue?search=love",
        "/api/v1/plays?limit=1000",
        "/api/v1/references",
        "/api/v1/streams",
        "/api/v1/suggestions?field=advertiser",
        "/api/v1/suggestions?field=reference&search=lo",
    ]


def _time_customers(admin: _Client, cpu_s: Callable[[], float]) -> Iterator[Row]:
    for name, scope in _SCOPES.items():
        token = admin.ask("/api/v1/tokens", {"name": name, "role": "viewer", **scope}).json()["token"]
        try:
            with _Client(admin.url, token) as client:
                yield from ({"token": name, **_time(client, path, cpu_s)} for path in _customers_paths(client))
        finally:
            admin.delete(f"{admin.url}/api/v1/tokens/{name}")


def _time(client: _Client, path: str, cpu_s: Callable[[], float]) -> Row:
    walls_ms, cpus_ms = [], []
    for _ in range(_RUNS):
        used_s, began = cpu_s(), time.perf_counter()
        client.ask(path)
        walls_ms.append(1000 * (time.perf_counter() - began))
        cpus_ms.append(1000 * (cpu_s() - used_s))
    figures = {"first_ms": walls_ms[0], "median_ms": statistics.median(walls_ms), "cpu_ms": statistics.median(cpus_ms)}
    return {"path": path.removesuffix("?")[:60], **{name: round(value) for name, value in figures.items()}}


@contextmanager
def _busy(client: _Client, paths: list[str]) -> Iterator[None]:
    done = threading.Event()

    def keep_asking(path: str) -> None:
        with _Client(client.url, client.token) as other:
            while not done.is_set():
                with other.ask(path, stream=True) as answer, suppress(StopIteration):
                    next(piece for piece in answer.iter_content(1 << 16) if done.is_set())

    threads = [threading.Thread(target=keep_asking, args=(path,)) for path in paths]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def _time_events(client: _Client, load: str) -> Row:
    """A correction takes an alert's way: through the event loop to the journal's thread and the disk, and back."""
    path = f"/api/v1/plays/{client.ask('/api/v1/plays?limit=1').json()['items'][0]['id']}/corrections"
    times_ms = []
    with _busy(client, _LOADS[load]):
        for action in ["mark_false", "undo"] * 15:
            time.sleep(0.1)
            began = time.perf_counter()
            client.ask(path, {"action": action, "reason": "benchmark"})
            times_ms.append(1000 * (time.perf_counter() - began))
    return {"while": load, "median_ms": round(statistics.median(times_ms)), "worst_ms": round(max(times_ms))}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the dashboard and the API on a large installation.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--customers", action="store_true", help="ask with tokens that have a scope")
    arguments = parser.parse_args()
    data = arguments.data.absolute()
    installation.build(data)
    context = multiprocessing.get_context("spawn")
    server, theirs = context.Pipe()
    context.Process(target=installation.serve, args=(data, theirs)).start()
    theirs.close()

    def cpu_s() -> float:
        server.send(True)
        return float(server.recv())

    try:
        with _Client(*server.recv()) as client:
            if arguments.customers:
                answers = list(_time_customers(client, cpu_s))
            else:
                answers = [_time(client, path, cpu_s) for path in _paths(client)]
            print(*render(answers, list(answers[0]), "table"), flush=True)
            if not arguments.customers:
                events = [_time_events(client, load) for load in _LOADS]
                print(*render(events, list(events[0]), "table"))
    finally:
        server.send(None)
    if slow := [row["path"] for row in answers if row["median_ms"] >= _LIMIT_MS]:
        raise SystemExit(f"{_LIMIT_MS} ms or more: {', '.join(slow)}")


if __name__ == "__main__":
    main()
