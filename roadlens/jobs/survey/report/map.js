// Draws ROUTE and SIGNS in Web Mercator. There are no map tiles: fetching them would give the route away.
const MARKER = 34; // pixels
const EQUATOR = 40075017; // metres
const canvas = document.querySelector("canvas");
const details = document.getElementById("details");
const pen = canvas.getContext("2d");
const firstLongitude = (ROUTE[0]?.[0] ?? SIGNS[0].slice(1))[1];

// The world is one unit wide, and centred on the first point, so a route may cross 180 degrees.
function project([latitude, longitude]) {
  const turns = (longitude - firstLongitude) / 360;
  const north = Math.asinh(Math.tan((Math.max(-85, Math.min(85, latitude)) * Math.PI) / 180));
  return { x: turns - Math.round(turns), y: -north / (2 * Math.PI) };
}

const stretches = ROUTE.map((stretch) => stretch.map(project));
const signs = SIGNS.map(([id, latitude, longitude, name]) => {
  const figure = document.getElementById(`sign-${id}`); // null if the sheet had no room for it
  return { ...project([latitude, longitude]), latitude, longitude, name, figure };
});
const view = { x: 0, y: 0, scale: 1 }; // the centre, and pixels per unit
let markers = [];
let chosen = null;

const toScreen = ({ x, y }) => [
  (x - view.x) * view.scale + canvas.clientWidth / 2,
  (y - view.y) * view.scale + canvas.clientHeight / 2,
];
const colour = (name) => getComputedStyle(canvas).getPropertyValue(name);

function showAll() {
  let [left, top, right, bottom] = [1, 1, -1, -1];
  for (const { x, y } of [...stretches.flat(), ...signs]) {
    [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
  }
  const across = (canvas.clientWidth - 4.5 * MARKER) / (right - left);
  const down = (canvas.clientHeight - 3 * MARKER) / (bottom - top);
  Object.assign(view, { x: (left + right) / 2, y: (top + bottom) / 2, scale: Math.min(across, down, 5 * EQUATOR) });
  draw();
}

function dot(x, y, radius, fill) {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const accent = colour("--accent");
  Object.assign(pen, { strokeStyle: accent, lineWidth: 4, lineJoin: "round", lineCap: "round" });
  for (const stretch of stretches) {
    pen.beginPath();
    for (const point of stretch) pen.lineTo(...toScreen(point));
    pen.stroke();
    dot(...toScreen(stretch[0]), stretch.length > 1 ? 2 : 4, accent);
  }
  drawSigns();
  drawScale();
}

// Signs that would overlap share one marker, with their number on it.
function drawSigns() {
  markers = [];
  for (const sign of signs) {
    const [x, y] = toScreen(sign);
    if (x < 0 || y < 0 || x > canvas.clientWidth || y > canvas.clientHeight) continue;
    const marker = markerAt(x, y, MARKER + 6);
    if (marker) marker.signs.push(sign);
    else markers.push({ x, y, signs: [sign] });
  }
  const [ink, card, half] = [colour("--ink"), colour("--card"), MARKER / 2];
  Object.assign(pen, { font: "600 11px system-ui", textAlign: "center", textBaseline: "middle" });
  for (const { x, y, signs } of markers) {
    const picked = signs.includes(chosen);
    const image = (picked ? chosen : signs.find((sign) => sign.figure))?.figure?.querySelector("img");
    dot(x, y, half + (picked ? 5 : 2), picked ? colour("--bad") : ink);
    pen.save();
    dot(x, y, half, card);
    pen.clip();
    if (image) pen.drawImage(image, x - half, y - half, MARKER, MARKER);
    pen.restore();
    if (signs.length > 1) {
      dot(x + half, y - half, 6 + 2 * String(signs.length).length, ink);
      pen.fillStyle = card;
      pen.fillText(signs.length, x + half, y - half + 1);
    }
  }
}

function drawScale() {
  const metresPerPixel = EQUATOR / Math.cosh(2 * Math.PI * view.y) / view.scale;
  const power = 10 ** Math.floor(Math.log10(160 * metresPerPixel));
  const metres = [5, 2, 1].map((digit) => digit * power).find((length) => length <= 160 * metresPerPixel);
  Object.assign(pen, { fillStyle: colour("--ink"), font: "12px system-ui", textAlign: "left" });
  pen.fillRect(14, canvas.clientHeight - 14, metres / metresPerPixel, 3);
  pen.fillText(`${metres < 1000 ? `${metres} m` : `${metres / 1000} km`}  \u2191 north`, 14, canvas.clientHeight - 26);
}

function markerAt(x, y, reach) {
  return markers.find((marker) => Math.hypot(marker.x - x, marker.y - y) < reach);
}

// The place under (x, y) stays where it is.
function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.max(200, Math.min(view.scale * factor, 50 * EQUATOR));
  view.x += (x - canvas.clientWidth / 2) * (1 / view.scale - 1 / scale);
  view.y += (y - canvas.clientHeight / 2) * (1 / view.scale - 1 / scale);
  view.scale = scale;
  draw();
}

function choose(sign) {
  chosen = sign;
  details.hidden = !sign;
  if (sign) {
    const name = Object.assign(document.createElement("b"), { textContent: sign.name });
    const lines = ["", sign.figure?.title, `${sign.latitude}, ${sign.longitude}`];
    const text = lines.filter((line) => line !== undefined).join("\n");
    details.replaceChildren(sign.figure?.querySelector("img").cloneNode() ?? "", name, text);
  }
  draw();
}

let dragged = 0;
canvas.onpointerdown = () => (dragged = 0);
canvas.onpointermove = (event) => {
  if (!event.buttons) return;
  dragged += Math.hypot(event.movementX, event.movementY);
  view.x -= event.movementX / view.scale;
  view.y -= event.movementY / view.scale;
  draw();
};
canvas.onclick = (event) => {
  if (dragged > 4) return;
  const here = markerAt(event.offsetX, event.offsetY, MARKER / 2 + 4)?.signs ?? [];
  choose(here[(here.indexOf(chosen) + 1) % here.length]); // each click shows a marker's next sign
};
canvas.ondblclick = (event) => zoom(2, event.offsetX, event.offsetY);
canvas.onwheel = (event) => {
  if (!event.ctrlKey) return; // a pinch; the plain wheel scrolls the page
  event.preventDefault();
  zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, event.offsetX, event.offsetY);
};
document.getElementById("zoom-in").onclick = () => zoom(2);
document.getElementById("zoom-out").onclick = () => zoom(0.5);
document.getElementById("zoom-all").onclick = showAll;
for (const sign of signs.filter((sign) => sign.figure)) {
  sign.figure.classList.add("placed");
  sign.figure.tabIndex = 0;
  sign.figure.onkeydown = (event) => event.key === "Enter" && sign.figure.click();
  sign.figure.onclick = () => {
    Object.assign(view, { x: sign.x, y: sign.y });
    choose(sign);
    document.getElementById("route").scrollIntoView();
  };
}
addEventListener("load", showAll);
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
