/** Keeps the page's stream, and its list of sets, in step with the state and with the server. */

import { SERVER, refreshSets } from "./api.js";
import { Handcue } from "./handcue.js";
import { listening, setNamed, state, update, watch } from "./state.js";

// The poll also shows other tabs' changes, and a server that has frozen with its socket open.
const POLL_MS = 2000;
const PATIENCE_MS = 4000;
// These have a form or a status line of their own. The page's clock only rises, so `bad_timestamp`
// means a stall, which the caption reports.
const UNSHOWN_FAULTS = ["unauthorized", "idle", "busy", "stopping", "bad_timestamp"];

export const stream = new Handcue(SERVER);

function start() {
  stream.key = state.key;
  stream.start({ ...state.layout, ...listening(), trace: true });
}

async function poll() {
  try {
    await refreshSets(AbortSignal.timeout(PATIENCE_MS));
    update({ isSilent: false });
  } catch ({ code }) {
    update({ isSilent: code === "silent" });
  }
}

async function keepPolling() {
  if (!document.hidden && !(state.keyRequest && state.connection === "closed")) await poll();
  setTimeout(keepPolling, POLL_MS);
}

stream
  .on("state", ({ state: connection }) => {
    update({ connection });
    if (connection === "closed") poll();
  })
  .on("ready", ({ labels }) => {
    update({ labels, fault: "", dropReason: null });
    poll();
  })
  .on("error", ({ code, message }) => {
    update({ dropReason: code, ...(!UNSHOWN_FAULTS.includes(code) && { fault: message }) });
  });

watch(["layout", "key"], start);
watch(["gestures", "sensitivity"], ({ connection }) => {
  if (connection === "closed") start();
  else stream.configure(listening());
});
// A set may be deleted, or be missing from a server that has restarted.
watch(["sets"], ({ sets, gestures }) => {
  if (sets && !setNamed(gestures)?.streams) update({ gestures: "default" });
});
keepPolling();
