import subprocess
import sys

import lmdb

SCRIPT = """
import resource, sys
from pathlib import Path
from store.index.environment import Handle
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
folder = Path(sys.argv[1])
old, segment, new = Handle(folder / "old"), Handle(folder / "segment", immutable=True), Handle(folder / "new")
for handle in old, new:
    with handle.environment.begin(write=True) as transaction:
        transaction.put(b"large", bytes(20 << 20))
print(*(handle.environment.stat()["entries"] for handle in (old, segment, new)))
"""


def test_files_open_and_grow_in_a_small_address_space_even_if_they_were_written_with_a_large_map(tmp_path):
    for name in "old", "segment":
        with lmdb.open(str(tmp_path / name), subdir=False, map_size=64 << 30) as file, file.begin(write=True) as change:
            change.put(b"key", b"value")
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2 1 1\n", "")
