// Adding files to the catalogue, one after the other, with progress.

import { UNREACHABLE } from "./actions.js";
import { refresh } from "./live.js";

const drop = document.getElementById("drop");
let queue = Promise.resolve();

function upload(file, kind, row) {
  const [bar, outcome] = [row.querySelector("progress"), row.querySelector("output")];
  const finish = (tone, text) => {
    [row.className, outcome.textContent, bar.value] = [tone, text, 1];
  };
  if (file.size > drop.dataset.maxMb * 1e6) return finish("bad", `Larger than the limit of ${drop.dataset.maxMb} MB`);
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/v1/references?${new URLSearchParams({ filename: file.name, ...(kind && { kind }) })}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => {
      [bar.value, outcome.textContent] = [loaded / total, "Uploading…"];
    };
    request.upload.onload = () => {
      bar.removeAttribute("value");
      outcome.textContent = "Fingerprinting…";
    };
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 200 || status === 201) {
        finish("good", [status === 201 ? "Added" : "Already in the catalogue", ...response.notes].join(". "));
      } else finish("bad", response?.detail ?? UNREACHABLE);
      refresh().catch(() => {}).then(resolve);
    };
    request.send(file);
  });
}

function enqueue(files) {
  const kind = drop.querySelector("select").value;
  for (const file of files) {
    const row = document.getElementById("upload").content.firstElementChild.cloneNode(true);
    row.querySelector("span").textContent = file.name;
    document.getElementById("uploads").append(row);
    queue = queue.then(() => upload(file, kind, row));
  }
}

const picker = drop.querySelector("input");
drop.querySelector("button").onclick = () => picker.click();
picker.onchange = () => {
  enqueue([...picker.files]);
  picker.value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") enqueue([...event.dataTransfer.files]);
  });
}
