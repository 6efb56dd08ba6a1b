// Runs once in each HTML block. Gradio provides `element` and `trigger`.
element.addEventListener("click", (event) => {
  const target = event.target.closest("[data-index]");
  if (target) trigger("click", { index: Number(target.dataset.index) });
});

// Painting a mask: a grid of cells, sent as a string of 0 and 1 when the pointer lifts.
element.addEventListener("pointerdown", (start) => {
  const grid = start.target.closest(".paint");
  if (!grid) return;
  const cells = [...grid.children];
  const columns = Number(grid.dataset.columns);
  const rows = cells.length / columns;
  const adding = !start.target.classList.contains("on");
  const brush = (event) => {
    const box = grid.getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * columns - 0.5;
    const y = ((event.clientY - box.top) / box.height) * rows - 0.5;
    cells.forEach((cell, i) => {
      const near = Math.hypot((i % columns) - x, Math.floor(i / columns) - y) < 3.5;
      if (near) cell.classList.toggle("on", adding);
    });
  };
  grid.setPointerCapture(start.pointerId);
  grid.onpointermove = brush;
  grid.onpointerup = () => {
    grid.onpointermove = grid.onpointerup = null;
    trigger("submit", { mask: cells.map((c) => Number(c.classList.contains("on"))).join("") });
  };
  brush(start);
});
