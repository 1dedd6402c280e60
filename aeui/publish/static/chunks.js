// Loads the data files that chunks.py writes.
const version = document.querySelector("main").dataset.version;
const promises = new Map(); // by chunk name

async function readChunk(name) {
  const script = Object.assign(document.createElement("script"), { src: `data/${name}.js?v=${version}` });
  await new Promise((resolve) => {
    script.onload = script.onerror = resolve;
    document.head.append(script);
  });
  script.remove();
  if (!script.payload) throw new Error(`Could not load data/${name}.js. Check the connection, and try again.`);
  const binary = atob(script.payload);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
}

// A chunk is requested once, unless the request fails.
export function loadChunk(name, parse = JSON.parse) {
  if (!promises.has(name)) {
    promises.set(name, readChunk(name).then(parse));
    promises.get(name).catch(() => promises.delete(name));
  }
  return promises.get(name);
}

export function loadPlotly() {
  return loadChunk("plotly", (textContent) => {
    document.head.append(Object.assign(document.createElement("script"), { textContent }));
  });
}
