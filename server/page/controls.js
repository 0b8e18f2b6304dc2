/** The header: the connection's state, faults, the key, and what to listen for. */

import { $, element, showEach } from "./dom.js";
import { update, watch } from "./state.js";

const CONNECTION = {
  connecting: "Connecting…",
  ready: "Connected",
  reconnecting: "The server is gone. Reconnecting…",
  closed: "The server refused the stream",
};
const DROP_REASONS = {
  busy: "The server is full. Trying again…",
  stopping: "The server is stopping. Reconnecting…",
  store_unavailable: "The server cannot load this set. Trying again…",
  idle: "The stream was idle. Reconnecting…",
};

watch(["connection", "dropReason", "isSilent"], ({ connection, dropReason, isSilent }) => {
  const reason = connection === "reconnecting" && DROP_REASONS[dropReason];
  $("#connection").dataset.state = isSilent ? "silent" : connection;
  $("#connection").textContent = isSilent
    ? "The server is not answering"
    : reason || CONNECTION[connection];
});

watch(["fault"], ({ fault }) => Object.assign($("#fault"), { textContent: fault, hidden: !fault }));

watch(["keyRequest"], ({ keyRequest }) => {
  $("#key-reason").textContent = keyRequest;
  $("#key-form").hidden = !keyRequest;
  if (keyRequest) $("#key").focus();
});

watch(["sets", "gestures"], ({ sets, gestures }) => {
  const offered = new Map((sets ?? [{ name: gestures, streams: true }]).map((x) => [x.name, x]));
  showEach($("#set"), offered.keys(), (name) => {
    const { streams } = offered.get(name);
    const text = streams ? name : `${name} (clips only)`;
    return element("option", { value: name, disabled: !streams }, text);
  });
  $("#set").value = gestures;
});

watch(["sensitivity"], ({ sensitivity }) => {
  $("#sensitivity").value = sensitivity;
  showSensitivity();
});

function showSensitivity() {
  $("#sensitivity-value").textContent = $("#sensitivity").valueAsNumber.toFixed(2);
}

$("#set").onchange = ({ target }) => update({ gestures: target.value });
$("#sensitivity").oninput = showSensitivity;
$("#sensitivity").onchange = ({ target }) => update({ sensitivity: target.valueAsNumber });
$("#key-form").onsubmit = (event) => {
  event.preventDefault();
  update({ key: $("#key").value.trim(), keyRequest: "", outcome: {} });
};
