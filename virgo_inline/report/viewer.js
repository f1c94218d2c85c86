// Draws the packed points of report/scenes.py as sheets that turn, as maps/splats.py paints them.
"use strict";
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const canvas = element("turning"), pen = canvas.getContext("2d");
const [STEPS, BYTES, REACH, FLATNESS] = [65535, 16, Math.sqrt(10), 0.93];
const [THICKNESS, FAINT, FULL, LIGHT] = [3.5, 0.58, 0.67, [-0.45, 0.6, 0.66]]; // the two are opacities at a rim
let points, yaw = -0.3, pitch = 0.2, dragging = false;

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
  const words = new Uint16Array(bytes.buffer);
  return Array.from({ length: bytes.length / BYTES }, (_, row) => {
    const [x, y, z, width] = Array.from(words.subarray(8 * row, 8 * row + 4), (each) => each / STEPS);
    const [nx, ny, nz, mach, front, cover, isAccretion] = bytes.subarray(BYTES * row + 8, BYTES * (row + 1));
    const normal = [nx, ny, nz].map((each) => each / 127.5 - 1);
    return { place: [x - 0.5, y - 0.5, z - 0.5], normal, width, mach, front, cover: cover / 25, isAccretion };
  });
}

// To the right, upwards, and towards the viewer.
function turned([x, y, z]) {
  const away = y * Math.cos(yaw) + x * Math.sin(yaw);
  return [x * Math.cos(yaw) - y * Math.sin(yaw), z * Math.cos(pitch) + away * Math.sin(pitch), z * Math.sin(pitch) - away * Math.cos(pitch)];
}

// From near to far, each point takes its share of the light that those before it have left.
function paint(width, height, scale) {
  const image = new Float32Array(4 * width * height);
  const shown = points.filter((point) => element("accretion").checked || !point.isAccretion);
  const seen = shown.map((point) => [turned(point.place), point]).sort((first, second) => second[0][2] - first[0][2]);
  const byFront = element("colouring").value === "front";
  for (const [[right, up, depth], point] of seen) {
    const normal = turned(point.normal), [nx, ny, nz] = normal.map((each) => (normal[2] < 0 ? -each : each));
    const lit = Math.max(nx * LIGHT[0] + ny * LIGHT[1] + nz * LIGHT[2], 0), fog = 1 - 0.3 * Math.max(-depth, 0);
    const colour = byFront ? data.colours[point.front] : data.shades[point.mach];
    const [red, green, blue] = colour.map((each) => fog * (each * (0.68 + 0.24 * lit + 0.14 * nz) + 50 * lit ** 12));
    const variance = (point.width * scale) ** 2, x = width / 2 + scale * right, y = height / 2 - scale * up;
    const [xx, xy, yy] = [variance * (1 - FLATNESS * nx * nx) + 0.2, variance * FLATNESS * nx * ny, variance * (1 - FLATNESS * ny * ny) + 0.2];
    const inverse = 1 / (REACH ** 2 * (xx * yy - xy * xy));
    const peak = (point.cover * variance * Math.max(nz, 0.4) * 4 * Math.sqrt(inverse)) / (Math.PI * REACH);
    const across = REACH * Math.sqrt(xx), down = REACH * Math.sqrt(yy);
    for (let line = Math.max(Math.ceil(y - down), 0); line < Math.min(y + down, height); line++)
      for (let column = Math.max(Math.ceil(x - across), 0); column < Math.min(x + across, width); column++) {
        const dx = column - x, dy = line - y, rest = 1 - inverse * (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy);
        const pixel = line * width + column, weight = peak * rest * rest * rest;
        if (rest <= 0 || image[4 * pixel + 3] > 0.99) continue;
        const share = (1 - image[4 * pixel + 3]) * (1 - Math.exp(-THICKNESS * weight));
        image[4 * pixel] += share * red;
        image[4 * pixel + 1] += share * green;
        image[4 * pixel + 2] += share * blue;
        image[4 * pixel + 3] += share;
      }
  }
  const result = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let each = 0; each < 3; each++) result.data[4 * pixel + each] = image[4 * pixel + each] / image[4 * pixel + 3];
    result.data[4 * pixel + 3] = (255 * (image[4 * pixel + 3] - FAINT)) / (FULL - FAINT);
  }
  return result;
}

function draw() {
  const scale = (1.1 * canvas.height) / Math.hypot(...data.sides), shrink = dragging ? 2 : 1;
  const buffer = Object.assign(document.createElement("canvas"), { width: canvas.width / shrink, height: canvas.height / shrink });
  buffer.getContext("2d").putImageData(paint(buffer.width, buffer.height, scale / shrink), 0, 0);
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(buffer, 0, 0, canvas.width, canvas.height);
  const corner = (bits) => {
    const [right, up] = turned(data.sides.map((side, axis) => side * (((bits >> axis) & 1) - 0.5)));
    return [canvas.width / 2 + scale * right, canvas.height / 2 - scale * up];
  };
  Object.assign(pen, { strokeStyle: "#ffffff60", fillStyle: "#fff", font: "16px sans-serif" });
  pen.beginPath();
  for (let bits = 0; bits < 8; bits++)
    for (const axis of [1, 2, 4].filter((each) => !(bits & each))) {
      pen.moveTo(...corner(bits));
      pen.lineTo(...corner(bits | axis));
    }
  pen.stroke();
  [..."xyz"].forEach((name, axis) => pen.fillText(name, ...corner(1 << axis)));
  pen.fillText(data.outputs[element("output").value].size, 14, canvas.height - 14);
}

function show() {
  const output = data.outputs[element("output").value];
  points = unpack(output.points);
  element("when").textContent = output.text;
  element("scale").hidden = element("colouring").value === "front";
  element("accretion").parentNode.hidden = !points.some((point) => point.isAccretion);
  draw();
}

Object.assign(element("output"), { max: data.outputs.length - 1, value: data.first, oninput: show });
element("colouring").onchange = element("accretion").onchange = show;
element("scale").textContent = `1 to ${Number(data.highestMach.toPrecision(2))}, logarithmic`;
element("scale").style.background = `linear-gradient(to right, ${data.shades.map((each) => `rgb(${each})`)})`;
canvas.onpointerdown = () => { dragging = true; };
onpointerup = onpointercancel = () => { if (dragging) { dragging = false; draw(); } };
onpointermove = (event) => {
  if (!dragging) return;
  yaw += event.movementX / 150;
  pitch = Math.min(Math.max(pitch + event.movementY / 150, -1.57), 1.57);
  draw();
};
show();
