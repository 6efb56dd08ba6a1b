// What is done to a view itself: opening it large, seeking in a clip, and painting a mask.

on("click", "[data-enlarge]", ({ dataset }) => set({ large: state.large ? "" : dataset.enlarge }));
on("click", ".stage > img", (image) => {
  if (!state.large) set({ large: image.closest(".view").dataset.view });
});
document.addEventListener("keydown", (event) => event.key === "Escape" && set({ large: "" }));

const player = () => root.querySelector("#video-results video");

function seek(seconds) {
  player().pause();
  player().currentTime = seconds;
  player().scrollIntoView({ block: "nearest" });
}

// A little into the frame, since the listed time is rounded.
on("click", "[data-time]", (card) => seek(Number(card.dataset.time) + 0.002));
on("click", "[data-duration]", (strip, event) => {
  const box = strip.getBoundingClientRect();
  seek((strip.dataset.duration * (event.clientX - box.left)) / box.width);
});
root.addEventListener("timeupdate", ({ target }) => {
  const strip = target === player() && root.querySelector("[data-duration]");
  if (strip) strip.style.setProperty("--now", `${(100 * target.currentTime) / strip.dataset.duration}%`);
}, true);

// A mask is a string of 0 and 1, row by row. Until the visitor paints, it is the model's.
const BRUSH = 3.5; // cells
const maskOf = (canvas) => state.mask || canvas.dataset.mask;

function showMask(canvas) {
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.fillStyle = "#009e73a0";
  [...maskOf(canvas)].forEach((cell, i) => {
    if (cell === "1") context.fillRect(i % canvas.width, Math.floor(i / canvas.width), 1, 1);
  });
}

on("pointerdown", ".paint", (canvas, start) => {
  const side = canvas.width;
  const place = (event) => {
    const box = canvas.getBoundingClientRect();
    return [((event.clientX - box.left) / box.width) * side, ((event.clientY - box.top) / box.height) * side];
  };
  const [column, row] = place(start).map(Math.floor);
  const ink = maskOf(canvas)[row * side + column] === "1" ? "0" : "1";
  const brush = (event) => {
    const [x, y] = place(event);
    const near = (i) => Math.hypot((i % side) + 0.5 - x, Math.floor(i / side) + 0.5 - y) < BRUSH;
    set({ mask: [...maskOf(canvas)].map((cell, i) => (near(i) ? ink : cell)).join("") });
  };
  canvas.setPointerCapture(start.pointerId);
  canvas.onpointermove = brush;
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  brush(start);
});
