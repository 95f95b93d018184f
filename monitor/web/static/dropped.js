// The files that a drop holds. A folder is read as `airtally add` reads it, so that its files get the same ids.

async function entriesOf(folder) {
  const [reader, entries] = [folder.createReader(), []];
  // The entries come a hundred at a time.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) entries.push(...batch);
  return entries.filter(({ name }) => !name.startsWith(".")).sort((one, other) => (one.name < other.name ? -1 : 1));
}

async function* below(folder, path, suffixes) {
  for (const entry of await entriesOf(folder)) {
    const name = path + entry.name;
    const suffix = entry.name.match(/\.[^.]*$/)?.[0] ?? "";
    try {
      if (entry.isDirectory) yield* below(entry, `${name}/`, suffixes);
      else if (!suffixes.includes(suffix.toLowerCase())) yield { name, skipped: true };
      else yield { name, id: name.slice(0, -suffix.length), file: await new Promise((resolve, reject) => entry.file(resolve, reject)) };
    } catch {
      yield { name, problem: "It cannot be read" };
    }
  }
}

// Yields objects with a `name`, and either a `file` with perhaps an `id`, or a `problem`, or `skipped`.
export async function* droppedFiles(transfer, suffixes) {
  // The items can be read only until the drop's event is over, which is before the first `await`.
  const items = [...transfer.items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  for (const [entry, file] of items) {
    if (!entry?.isDirectory) {
      yield { name: file.name, file };
      continue;
    }
    try {
      let holdsAudio = false;
      for await (const found of below(entry, "", suffixes)) {
        holdsAudio ||= !found.skipped;
        yield found;
      }
      if (!holdsAudio) yield { name: entry.name, problem: "There are no audio files in this folder" };
    } catch {
      yield { name: entry.name, problem: "The folder cannot be read" };
    }
  }
}
