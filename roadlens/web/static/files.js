// Files in and out: choosing, dropping and pasting, uploads, and downloads.

// By their names on the server. They are sent again if the server has deleted them meanwhile.
const sentFiles = new Map();
let sending = null;

function cancelUpload() {
  sending?.abort();
  sending = null;
  state.arriving = "";
}

function forgetFile(name) {
  if (sentFiles.delete(name)) ask("forget-file", { subject: name });
}

// Not Gradio's own `upload`, which gives neither progress nor the reason for a refusal.
function post(request, file) {
  const form = new FormData();
  form.append("files", file, file.name);
  const bar = root.querySelector("#arriving progress");
  bar.value = 0;
  request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
  request.open("POST", "gradio_api/upload");
  request.send(form);
  return new Promise((done) => (request.onloadend = done));
}

// The server says what the file is, by its content. Until it has, the last one stays in the state.
async function takeFile(file, again = "") {
  if (file.size > Number(root.dataset.mostBytes)) return tell("too-large");
  cancelUpload();
  const [request, tab] = [(sending = new XMLHttpRequest()), state.tab];
  const guess = file.type.startsWith("video") || (tab === "video" && !file.type.startsWith("image"));
  set({ arriving: again || (guess ? "clip" : "photo"), notice: "" });
  await post(request, file);
  const name = request.status === 200 && JSON.parse(request.responseText)[0];
  const answer = name && sending === request && (await ask("open-file", { subject: name }));
  if (sending !== request) return; // something else was chosen meanwhile
  cancelUpload();
  if (request.status === 401) return signInIfAsked();
  if (!answer) return tell({ 413: "too-large", 507: "server-full" }[request.status] ?? "upload-failed");
  if (answer.problem) return tell("from-server", answer.html);

  const kind = answer.data;
  const atHome = kind === "clip" ? tab === "video" : tab !== "video" && tab !== "live";
  const moved = again || atHome || state.tab !== tab ? {} : { tab: kind === "clip" ? "video" : "photo" };
  sentFiles.set(name, file);
  set({ [kind]: name, ...moved, ...(kind === "clip" && FRESH.clip) });
}

function sendAgain(kind) {
  const file = sentFiles.get(state[kind]);
  if (!file || sending) return false;
  sentFiles.delete(state[kind]); // so that a failure is not tried for ever
  takeFile(file, kind);
  return true;
}

const chooser = root.querySelector("#chooser");
on("click", "[data-choose]", (button) => {
  chooser.accept = button.dataset.choose;
  chooser.click();
});
chooser.onchange = () => {
  if (chooser.files.length) takeFile(chooser.files[0]);
  chooser.value = "";
};

function takeFirst(event, transfer) {
  root.classList.remove("dragging");
  if (!transfer.files.length) return;
  event.preventDefault();
  takeFile(transfer.files[0]);
}

document.addEventListener("paste", (event) => takeFirst(event, event.clipboardData));
document.addEventListener("drop", (event) => takeFirst(event, event.dataTransfer));
document.addEventListener("dragleave", () => root.classList.remove("dragging"));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  root.classList.add("dragging");
});

// An action's answer, or nothing once the visitor has been told what went wrong.
async function act(button, name, fields) {
  button.disabled = true;
  const answer = await ask(name, fields);
  button.disabled = false;
  if (answer && !answer.problem) return answer;
  if (answer?.expired && sendAgain("photo")) return tell("made-again");
  tell("from-server", answer?.html ?? root.querySelector("#offline").innerHTML);
}

const save = (href, download) => Object.assign(document.createElement("a"), { href, download }).click();

on("click", "[data-download]", async (button) => {
  const fields = pick(["photo", "models", "threshold", "language"]);
  const answer = await act(button, "download", { ...fields, subject: button.dataset.download });
  if (answer) save(`data:application/octet-stream;base64,${answer.data.content}`, answer.data.name);
});

// A clip's results are files on the server, which may have deleted them since.
async function stillThere(part, address) {
  const check = await fetch(address, { method: "HEAD" }).catch(() => null);
  if (check?.ok) return true;
  redo(part.closest(".slot"));
  tell("made-again");
}

on("click", "a[download]", async (link, event) => {
  event.preventDefault();
  if (await stillThere(link, link.href)) save(link.href, "");
});
root.addEventListener("error", ({ target }) => target.tagName === "VIDEO" && stillThere(target, target.src), true);

on("click", "#get-real", async (button) => {
  await act(button, "get-examples", {});
  redo(root.querySelector("#examples")); // after a failure too, since some may have come
});
