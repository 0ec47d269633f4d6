// Serves the viewer and an export folder, to this computer only.

import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));
/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html; charset=utf-8", ".js": "text/javascript", ".json": "application/json" };

/** @param {string} folder */
async function exportsIn(folder) {
  const names = (await readdir(folder)).sort();
  return [".map.json", ".glb"].flatMap((end) => names.filter((name) => name.endsWith(end)));
}

/** @param {string} folder @param {number} port 0 takes any free one. */
export async function serve(folder, port = 0) {
  const roots = new Map([
    ["export", resolve(folder)],
    ["viewer", resolve(HERE)],
    ["src", resolve(HERE, "../src")],
    ["modules", resolve(HERE, "../../node_modules")],
  ]);
  /** @param {string} path */
  async function contents(path) {
    if (path === "/exports.json") return JSON.stringify(await exportsIn(folder));
    const [, first, ...rest] = decodeURIComponent(path).split("/");
    const root = roots.get(first);
    const file = join(root ?? "", ...rest);
    if (!root || !file.startsWith(root + sep)) throw new Error("outside the folders");
    return readFile(file);
  }
  const server = createServer(async (request, response) => {
    try {
      // A web page could otherwise read the folder through a name of its own that leads here.
      if (!/^(127\.0\.0\.1|localhost):\d+$/.test(request.headers.host ?? "")) throw new Error("another host");
      const { pathname } = new URL(request.url ?? "", "http://localhost");
      const path = pathname === "/" ? "/viewer/index.html" : pathname;
      const body = await contents(path);
      const type = TYPES[extname(path)] ?? "application/octet-stream";
      response.writeHead(200, { "content-type": type, "cache-control": "no-store" }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise((done) => server.listen(port, "127.0.0.1", () => done(null)));
  return { server, url: `http://127.0.0.1:${/** @type {{port: number}} */ (server.address()).port}/` };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [folder = ".", port = "0"] = process.argv.slice(2);
  if ((await exportsIn(folder).catch(() => [])).length) {
    console.log(`Open ${(await serve(folder, Number(port))).url} and stop with Ctrl+C`);
  } else {
    console.error(`${folder}: is not a folder with a .map.json or a .glb`);
    process.exitCode = 2;
  }
}
