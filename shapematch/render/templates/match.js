// Draws SIDES, the source and the target, in two linked plotly scenes. Shapes stand along y.

const main = document.querySelector("main");
const plots = [...document.querySelectorAll(".plot")];
const buttons = [...document.querySelectorAll("button")];
let coloring = buttons[0].textContent;
let hovered = "";

function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function thirds(values) {
  return [0, 1, 2].map((third) => values.slice((third * values.length) / 3, ((third + 1) * values.length) / 3));
}

const sides = SIDES.map((side) => ({
  ...side,
  points: thirds(unpack(side.points, Float32Array)),
  faces: thirds(unpack(side.faces, Int32Array)),
  vertices: unpack(side.vertices, Int32Array),
  partners: unpack(side.partners, Int32Array),
  confidence: unpack(side.confidence, Float32Array),
}));

function vertexColors(side) {
  const bytes = unpack(side.colorings[coloring], Uint8Array);
  return Array.from(side.vertices, (_, row) => `rgb(${bytes.subarray(3 * row, 3 * row + 3)})`);
}

function traces(side) {
  const [x, y, z] = side.points, [i, j, k] = side.faces, colors = vertexColors(side);
  const lighting = { ambient: 0.6, diffuse: 0.55, specular: 0.1, fresnel: 0 };
  lighting.vertexnormalsepsilon = lighting.facenormalsepsilon = 0; // the defaults blacken small triangles
  const surface = i.length
    ? { type: "mesh3d", i, j, k, vertexcolor: colors, lighting, lightposition: { x: -50, y: 90, z: 0 } }
    : { type: "scatter3d", mode: "markers", marker: { color: colors, size: Math.max(2, 300 / Math.sqrt(x.length)) } };
  const pins = { type: "scatter3d", mode: "markers", marker: { color: "#ffcc1a", size: 6, line: { color: "black" } } };
  return [
    { ...surface, x, y, z, hoverinfo: "none" },
    { ...pins, x: side.pins[0], y: side.pins[1], z: side.pins[2], hoverinfo: "skip" },
  ];
}

function layout(side) {
  // Equal cubes around both shapes, so that one camera suits either.
  const extent = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const half = 0.55 * Math.max(...sides.flatMap(({ points: [x, y, z] }) => [2 * extent(x), extent(y), 2 * extent(z)]));
  const axis = (middle) => ({ visible: false, showspikes: false, range: [middle - half, middle + half] });
  const [x, y, z] = EYE.map((part) => part * 1.4 * Math.max(1, plots[0].clientHeight / plots[0].clientWidth));
  const scene = { xaxis: axis(0), yaxis: axis(extent(side.points[1]) / 2), zaxis: axis(0), aspectmode: "cube" };
  const camera = side.camera ?? { eye: { x, y, z }, up: { x: 0, y: 1, z: 0 } };
  return { margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, scene: { ...scene, camera, dragmode: "orbit" } };
}

function follow(from, camera) {
  if (!camera) return;
  sides[from].camera = camera;
  if (document.querySelector("#linked").checked && JSON.stringify(camera) !== JSON.stringify(sides[1 - from].camera)) {
    sides[1 - from].camera = camera;
    Plotly.relayout(plots[1 - from], { "scene.camera": structuredClone(camera) });
  }
}

function showPartner(from, row) {
  if (hovered === `${from} ${row}`) return; // plotly repeats the event at every redraw
  hovered = `${from} ${row}`;
  const side = sides[from], other = sides[1 - from], partner = side.partners[row], names = ["Source", "Target"];
  const [x, y, z] = other.points.map((values) => values[partner]);
  const arrow = { x, y, z, text: "partner", ax: 30, ay: -30, arrowhead: 2, bgcolor: "white" };
  Plotly.relayout(plots[1 - from], { "scene.annotations": partner < 0 ? [] : [arrow], "scene.camera": other.camera });
  const found = `is ${names[1 - from].toLowerCase()} vertex ${other.vertices[partner]}`;
  const rest = partner < 0 ? "has no counterpart" : `${found}, with confidence ${side.confidence[row].toFixed(2)}`;
  document.querySelector("#readout").textContent = `${names[from]} vertex ${side.vertices[row]} ${rest}.`;
}

function clearPartner(from) {
  hovered = "";
  if (plots[1 - from].layout?.scene.annotations?.length) {
    Plotly.relayout(plots[1 - from], { "scene.annotations": [], "scene.camera": sides[1 - from].camera });
  }
}

async function draw() {
  buttons.forEach((button) => button.setAttribute("aria-pressed", button.textContent === coloring));
  document.querySelector("#legend").hidden = coloring !== "Confidence";
  for (const [at, plot] of plots.entries()) {
    const isNew = !plot.data, arranged = layout(sides[at]);
    sides[at].camera = structuredClone(arranged.scene.camera);
    await Plotly.react(plot, traces(sides[at]), arranged, { displayModeBar: false, responsive: true });
    if (!isNew) continue;
    for (const name of ["plotly_relayouting", "plotly_relayout"]) {
      plot.on(name, (change) => plot.matches(":hover") && follow(at, change["scene.camera"]));
    }
    plot.on("plotly_hover", ({ points }) => plot.matches(":hover") && showPartner(at, points[0].pointNumber));
    plot.onmouseleave = () => clearPartner(at);
  }
  main.classList.add("ready");
}

function erase() {
  main.classList.remove("ready");
  plots.forEach((plot) => Plotly.purge(plot));
}

async function start() {
  if (!document.createElement("canvas").getContext("webgl")) return; // the picture stays
  const inflated = new Blob([unpack(PLOTLY, Uint8Array)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.textContent = await new Response(inflated).text();
  document.head.append(script);
  let drawing = Promise.resolve();
  for (const button of buttons) {
    button.onclick = () => {
      coloring = button.textContent;
      drawing = drawing.then(draw);
    };
  }
  // A browser allows few WebGL contexts at once, and a notebook may show many matches: only those in sight hold any.
  const watch = (entries) => (drawing = drawing.then(entries.at(-1).isIntersecting ? draw : erase));
  new IntersectionObserver(watch).observe(main);
}

start();
