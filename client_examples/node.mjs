// Stream a JSON Lines file of frames from Node, and print each gesture as it fires.
// Usage: node node.mjs FRAMES.jsonl LAYOUT [URL]. Before Node 22, add --experimental-websocket.
import { readFile } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { Handcue } from "../server/page/handcue.js"; // also at /handcue.js on any server

const [path, layout, url] = process.argv.slice(2);
const lines = (await readFile(path, "utf8")).split("\n").filter((line) => line.trim());
// A saved recording begins with its own `start`.
const { type, ...options } = lines[0]?.includes('"start"') ? JSON.parse(lines.shift()) : {};
const stream = new Handcue(url, { key: process.env.HANDCUE_API_KEY })
  .on("gesture", ({ label, side, confidence }) => console.log(label, side, confidence))
  .on("state", ({ state }) => state === "reconnecting" && console.error("Reconnecting."))
  .start({ ...options, layout });

await stream.next("ready").catch(({ message }) => {
  console.error(message);
  process.exit(1);
});
stream.on("error", ({ message }) => console.error(message));

// Put your sensor here: { t: milliseconds, hands: [{ joints: [[x, y, z], ...] }] }
for (const line of lines) {
  stream.send(JSON.parse(line));
  await setImmediate(); // lets the socket send, and events arrive
}
await stream.end();
