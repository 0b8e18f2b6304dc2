// Stream a JSON Lines file of frames from Node, and print each gesture as it fires.
// Usage: node node.mjs FRAMES.jsonl LAYOUT [URL]. Before Node 22, add --experimental-websocket.
import { open } from "node:fs/promises";
import { Handcue } from "../server/page/handcue.js"; // also at /handcue.js on any server

const [path, layout, url] = process.argv.slice(2);
const file = await open(path);
const stream = new Handcue(url, { key: process.env.HANDCUE_API_KEY })
  .on("gesture", ({ label, side, confidence }) => console.log(label, side, confidence))
  .on("state", ({ state }) => state === "reconnecting" && console.error("Reconnecting."))
  .start({ layout });

await stream.next("ready").catch(({ message }) => {
  console.error(message);
  process.exit(1);
});
stream.on("error", ({ message }) => console.error(message));

// Put your sensor here: { t: milliseconds, hands: [{ joints: [[x, y, z], ...] }] }
for await (const line of file.readLines()) {
  if (line) stream.send(JSON.parse(line));
}
await stream.end();
