// The visitor's one state, and the controls that show and change it. Its fields are those of
// views/state.py, and a few that only the browser needs (see page.py).
//
// The files in this folder run as one script, in which Gradio provides `element` and `server`.
// The HTML says what it needs through attributes:
//   data-set="FIELD"         a control for that field
//   data-when="FIELD=VALUE"  shown only then; data-unless is the opposite

const root = element.querySelector("#roadlens");
const all = (selector, within = root) => [...within.querySelectorAll(selector)];
const state = JSON.parse(root.dataset.state);
const followers = [];

// What belongs to one photo or clip, and so starts afresh with the next.
const FRESH = { photo: { mask: "", sign: 0 }, clip: { stopped: false } };

function set(changes) {
  for (const kind of Object.keys(FRESH)) {
    if (kind in changes && changes[kind] !== state[kind]) {
      forgetFile(state[kind]);
      Object.assign(state, FRESH[kind]);
    }
  }
  Object.assign(state, changes);
  if (state.tab !== "live") state.camera = false;
  showState();
  followers.forEach((follow) => follow());
}

function holds(condition) {
  const [field, value] = condition.split("=");
  return String(state[field]) === value;
}

function showState() {
  root.lang = document.documentElement.lang = state.language;
  all("[data-when]").forEach((part) => (part.hidden = !holds(part.dataset.when)));
  all("[data-unless]").forEach((part) => (part.hidden = holds(part.dataset.unless)));
  all("[data-view]").forEach((f) => f.classList.toggle("large", f.dataset.view === state.large));
  all(".paint").forEach(showMask);
  for (const control of all("[data-set]")) {
    const value = state[control.dataset.set];
    const typing = control.type === "number" && control === document.activeElement;
    if (control.tagName === "BUTTON") {
      const mark = control.getAttribute("role") === "tab" ? "aria-selected" : "aria-pressed";
      control.setAttribute(mark, String(value) === control.value);
    } else if (control.type === "checkbox") control.checked = value;
    else if (!typing) control.value = value;
  }
}

function setFrom(control) {
  const field = control.dataset.set;
  let value = control.type === "checkbox" ? String(control.checked) : control.value;
  if (typeof state[field] === "boolean") value = value === "true";
  if (typeof state[field] === "number") value = Number(value);
  if (field === state.arriving) cancelUpload();
  set({ [field]: value, ...(field === "clip" && FRESH.clip) });
}

function on(type, selector, handle) {
  root.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target) handle(target, event);
  });
}

on("click", "button[data-set]", setFrom);
// On the way to "0.7" the box holds "0" and "0.", which are no choice yet.
on("input", "[data-set]", (control) => control.value && control.validity.valid && setFrom(control));
on("change", "input[type=number]", (box) => {
  const typed = box.value ? Number(box.value) : state[box.dataset.set];
  box.value = Math.min(Math.max(typed, box.min), box.max).toFixed(2) / 1;
  setFrom(box);
});

// A message that belongs to no view: one of the page's own by name, or HTML from the server.
function tell(name, html = "") {
  root.querySelector("#from-server").innerHTML = html;
  set({ notice: name });
}

// A frame on another site may be denied its storage. The language is then asked for again.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

on("click", "[data-set=language]", () => stored((s) => s.setItem("roadlens-language", state.language)));
const language = stored((s) => s.getItem("roadlens-language")) ?? navigator.language;
state.language = language.startsWith("zh") ? "zh" : "en";
state.visitor = crypto.getRandomValues(new Uint32Array(4)).join("-");
