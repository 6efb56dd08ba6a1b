// Keeping every view true to the state. A view is a slot that lists the fields that it follows.
// It has one request under way at most, and an answer to anything but the present state is dropped.

const RETRY_SECONDS = 3;
const views = all("[data-follows]").map((slot) => ({
  slot,
  follows: slot.dataset.follows.split(" ").filter(Boolean),
  shown: null, // the request that the slot shows the answer to
  again: null, // seconds after which there is more to show
  asking: false,
}));

const pick = (fields) => Object.fromEntries(fields.map((field) => [field, state[field]]));
const sourceOf = (view) => view.follows.find((field) => field in FRESH);
const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

// The server's answer, or nothing if it cannot be reached.
async function ask(name, fields) {
  const answer = await server.ask({ name, state: { ...fields, visitor: state.visitor } });
  if (!answer) await signInIfAsked();
  return answer;
}

// A restarted server has forgotten who signed in. Reloading brings its form back.
async function signInIfAsked() {
  const check = await fetch("gradio_api/login_check").catch(() => null);
  if (check?.status === 401) location.reload();
}

// What the view should show now, or null while its photo or clip is on its way to the server.
function wanted(view) {
  return state.arriving === sourceOf(view) ? null : JSON.stringify(pick(view.follows));
}

function mark(view) {
  const request = wanted(view);
  const source = sourceOf(view);
  const otherFile = !request || (view.shown && JSON.parse(view.shown)[source] !== state[source]);
  view.slot.setAttribute("aria-busy", !request || request !== view.shown);
  view.slot.classList.toggle("other-file", Boolean(otherFile));
}

// A hidden view waits until it is seen, unless it is in the middle of something, such as a clip.
function due(view) {
  const request = wanted(view);
  const seen = !view.slot.closest("[hidden]");
  return request && (view.again !== null || (seen && request !== view.shown));
}

async function follow(view) {
  mark(view);
  if (view.asking) return;
  view.asking = true;
  while (due(view)) {
    const request = wanted(view);
    const subject = view.follows.includes("camera") ? await cameraFrame() : "";
    if (request !== wanted(view)) continue;
    const repeat = request === view.shown;
    const answer = await ask(view.slot.id, { ...JSON.parse(request), repeat, subject });
    if (request !== wanted(view) || (answer?.expired && sendAgain(sourceOf(view)))) continue;
    const offline = root.querySelector("#offline").innerHTML;
    show(view, request, answer ?? { html: offline, again: RETRY_SECONDS, problem: true });
    if (view.again) await pause(view.again);
  }
  view.asking = false;
}

function show(view, request, answer) {
  const fresh = document.createElement("template");
  fresh.innerHTML = answer.html;
  morph(view.slot, fresh.content);
  view.slot.classList.toggle("failed", answer.problem);
  Object.assign(view, { shown: request, again: answer.again });
  const running = sourceOf(view) === "clip" && { running: view.again !== null };
  set({ ...answer.changes, ...running });
}

function redo(slot) {
  views.find((view) => view.slot === slot).shown = null;
  set({});
}

// Change only what differs, so that a press, the focus and an open card outlive a redraw.
function morph(old, fresh) {
  const nodes = [...fresh.childNodes];
  [...old.childNodes].slice(nodes.length).forEach((node) => node.remove());
  nodes.forEach((node, index) => {
    const there = old.childNodes[index];
    if (!there) return old.append(node);
    if (!node.tagName || node.tagName !== there.tagName) return there.replaceWith(node);
    for (const name of there.getAttributeNames()) {
      if (name !== "open" && !node.hasAttribute(name)) there.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) {
      if (there.getAttribute(name) !== value) there.setAttribute(name, value);
    }
    morph(there, node);
  });
}

followers.push(() => views.forEach(follow));
