// Draws the points as stylecli/render/rules.py says: cores hide, tents are averaged, holes fill.
const [canvas, button, slider, note] = ["canvas", "button", "input", "#note"].map((name) =>
  document.querySelector(name),
);
const scene = JSON.parse(document.getElementById("settings").textContent);
const gl = canvas.getContext("webgl2", { antialias: false, depth: false, alpha: false });
if (!gl?.getExtension("EXT_color_buffer_float") && !gl?.getExtension("EXT_color_buffer_half_float")) {
  note.textContent = "This page needs a browser with WebGL 2.";
  throw new Error(note.textContent);
}

const POINT = `
  layout(location = 0) in vec3 ball;
  layout(location = 1) in vec4 paint;
  uniform mat3 turn;
  uniform vec3 eye, frame, surface;  // frame: width, height and focal length
  uniform vec4 tent, coding;  // coding: reach, the spacing's two levels, and whether to draw cores
  out vec3 colour, spot;
  void main() {
    vec3 at = turn * (coding.x * ball / (1.0 - length(ball)) - eye);
    float spacing = exp2(255.0 * paint.a / coding.y - coding.z);
    float radius = clamp(tent.x * frame.z * spacing / at.z, tent.y, tent.z);
    float z = coding.w > 0.0 ? at.z : at.z / (surface.x + surface.y / frame.z);
    vec2 pixel = vec2(at.x, -at.y) * frame.z / at.z;
    gl_Position = vec4(2.0 * pixel / frame.xy, at.z > surface.z ? (z - 1.0) / (z + 1.0) : 2.0, 1);
    gl_PointSize = 2.0 * radius * (coding.w > 0.0 ? tent.w : 1.0);
    colour = paint.rgb;
    spot = vec3(pixel + frame.xy / 2.0, radius);
  }`;
const TENT = `
  in vec3 colour, spot;
  out vec4 sum;
  void main() {
    vec2 near = max(1.0 - abs(gl_FragCoord.xy - spot.xy) / spot.z, 0.0) * 8.0 / spot.z;
    sum = near.x * near.y * vec4(colour, 1);
  }`;
const SCREEN = `
  out vec2 at;
  void main() {
    at = 2.0 * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * at - 1.0, 0, 1);
  }`;
const READER = "uniform sampler2D picture; in vec2 at; out vec4 result;";
const MEAN = `${READER}
  void main() {
    vec4 sum = texture(picture, at);
    result = sum.a > 0.001 ? sum / sum.a : vec4(0);
  }`;
const FILL = `${READER}
  void main() {
    result = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
    for (float level = 1.0; level < 8.0 && result.a < 0.99; level++)
      result += (1.0 - result.a) * textureLod(picture, at, level);
    result = vec4(result.rgb / max(result.a, 0.5), 1);
  }`;

function program(vertex, fragment) {
  const made = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(made, shader);
  }
  gl.linkProgram(made);
  return made;
}

function target() {
  return { texture: gl.createTexture(), frame: gl.createFramebuffer() };
}

const [splat, mean, fill] = [program(POINT, TENT), program(SCREEN, MEAN), program(SCREEN, FILL)];
const [sums, means, depth] = [target(), target(), gl.createRenderbuffer()];
const encoded = document.getElementById("points").textContent;
const data = await (await fetch(`data:application/octet-stream;base64,${encoded}`)).arrayBuffer();
const count = data.byteLength / 10;
const points = gl.createVertexArray();
gl.bindVertexArray(points);
for (const [slot, size, type, part] of [
  [0, 3, gl.SHORT, new Int16Array(data, 0, 3 * count)],
  [1, 4, gl.UNSIGNED_BYTE, new Uint8Array(data, 6 * count)],
]) {
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.bufferData(gl.ARRAY_BUFFER, part, gl.STATIC_DRAW);
  gl.enableVertexAttribArray(slot);
  gl.vertexAttribPointer(slot, size, type, true, 0, 0);
}

function resize() {
  const scale = Math.min(devicePixelRatio, 1920 / Math.max(innerWidth, innerHeight));
  const size = [innerWidth, innerHeight].map((side) => Math.max(1, Math.round(side * scale)));
  [canvas.width, canvas.height] = size;
  for (const [{ texture, frame }, format, type, filter] of [
    [means, gl.RGBA8, gl.UNSIGNED_BYTE, gl.LINEAR_MIPMAP_NEAREST],
    [sums, gl.RGBA16F, gl.HALF_FLOAT, gl.NEAREST],
  ]) {
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, format, ...size, 0, gl.RGBA, type, null);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    gl.bindFramebuffer(gl.FRAMEBUFFER, frame);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  }
  gl.bindRenderbuffer(gl.RENDERBUFFER, depth);
  gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT24, ...size);
  gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, depth);
  gl.viewport(0, 0, ...size);
}

function draw(axes, eye) {
  const { width, height } = canvas;
  const slot = (name) => gl.getUniformLocation(splat, name);
  gl.bindTexture(gl.TEXTURE_2D, null);
  gl.bindFramebuffer(gl.FRAMEBUFFER, sums.frame);
  gl.bindVertexArray(points);
  gl.useProgram(splat);
  gl.uniformMatrix3fv(slot("turn"), true, axes.flat());
  gl.uniform3fv(slot("eye"), eye);
  gl.uniform3f(slot("frame"), width, height, scene.focal * Math.max(height, width / scene.aspect));
  gl.uniform3fv(slot("surface"), scene.surface);
  gl.uniform4fv(slot("tent"), scene.tent);
  gl.depthMask(true);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  gl.enable(gl.DEPTH_TEST);
  gl.enable(gl.BLEND);
  gl.blendFunc(gl.ONE, gl.ONE);
  for (const cores of [true, false]) {
    gl.uniform4f(slot("coding"), scene.reach, ...scene.levels, Number(cores));
    gl.depthMask(cores);
    gl.colorMask(!cores, !cores, !cores, !cores);
    gl.drawArrays(gl.POINTS, 0, count);
  }
  gl.disable(gl.DEPTH_TEST);
  gl.disable(gl.BLEND);
  gl.bindVertexArray(null);
  for (const [pass, from, to] of [[mean, sums, means.frame], [fill, means, null]]) {
    gl.bindFramebuffer(gl.FRAMEBUFFER, to);
    gl.bindTexture(gl.TEXTURE_2D, from.texture);
    if (pass === fill) gl.generateMipmap(gl.TEXTURE_2D);
    gl.useProgram(pass);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }
}

// The camera is a pose of the path, swung around the point that it looks at.
const home = () => ({ across: 0, down: 0, distance: 1 });
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const mix = (a, p, b, q) => a.map((value, k) => value * p + b[k] * q);
let swing = home();
let playing = false;
let waiting = false;
let before = 0;

function show(now) {
  waiting = false;
  const { poses, seconds } = scene;
  const step = playing ? (Math.min(now - before, 200) / 1000 / seconds) * poses.length : 0;
  const at = (slider.valueAsNumber + step) % poses.length;
  [slider.value, before] = [at, now];
  const first = Math.floor(at);
  const pose = mix(poses[first], 1 - (at % 1), poses[(first + 1) % poses.length], at % 1);
  let [right, down, ahead, eye] = [0, 3, 6, 9].map((k) => pose.slice(k, k + 3));
  const subject = mix(eye, 1, ahead, 1);
  let [cos, sin] = [Math.cos(swing.down), Math.sin(swing.down)];
  [down, ahead] = [mix(down, cos, ahead, -sin), mix(ahead, cos, down, sin)];
  [cos, sin] = [Math.cos(swing.across), Math.sin(swing.across)];
  const axes = [right, down, ahead].map(([x, y, z]) => [cos * x + sin * z, y, cos * z - sin * x]);
  draw(axes, mix(subject, 1, axes[2], -swing.distance));
  if (playing) redraw();
}

function redraw() {
  if (!waiting) requestAnimationFrame(show);
  waiting = true;
}

function play(on) {
  [playing, button.textContent] = [on, on ? "Pause" : "Play"];
  if (on) swing = home();
  redraw();
}

function approach(factor) {
  swing.distance = clamp(swing.distance * factor, 0.1, 3);
  play(false);
}

const fingers = new Map();
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, event);
};
canvas.onpointerup = canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
canvas.onpointermove = (event) => {
  const last = fingers.get(event.pointerId);
  if (!last) return;
  fingers.set(event.pointerId, event);
  const other = [...fingers.values()].find((finger) => finger !== event);
  const gap = (finger) => Math.hypot(finger.x - other.x, finger.y - other.y) + 1;
  if (other) return approach(gap(last) / gap(event));
  swing.across += (event.x - last.x) / innerHeight;
  swing.down = clamp(swing.down + (event.y - last.y) / innerHeight, -1, 1);
  play(false);
};
canvas.onwheel = (event) => {
  event.preventDefault();
  approach(Math.exp(event.deltaY / 1000));
};
button.onclick = () => play(!playing);
slider.max = scene.poses.length;
slider.oninput = () => play(false);
onresize = () => {
  resize();
  redraw();
};
note.textContent = "Drag to look around. Scroll or pinch to come closer.";
resize();
play(!matchMedia("(prefers-reduced-motion)").matches);
