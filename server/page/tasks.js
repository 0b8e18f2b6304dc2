/** The teaching panel does one thing at a time, which can be cancelled, and then says how it went. */

import { refreshSets } from "./api.js";
import { $, element, labelText } from "./dom.js";
import { state, taughtIn, update, watch } from "./state.js";

/** `work(signal)` may resolve with the panel's `outcome`. */
export async function runTask(work) {
  if (state.task) return;
  const task = new AbortController();
  update({ task, outcome: {} });
  let outcome;
  try {
    outcome = (await work(task.signal)) ?? {};
    await refreshSets(task.signal);
  } catch (error) {
    const reason = error.message.replace(/^Example 0: /, "");
    outcome = { text: error.name === "AbortError" ? (error.cause ?? "Cancelled.") : reason };
  }
  update({ task: null, outcome });
}

export const say = (text) => update({ outcome: { text } });

let focused = null;

watch(["task"], ({ task }) => {
  // A control that is disabled or hidden loses the focus, so it goes to Cancel and back.
  const hadFocus = $("#teach-cancel") === document.activeElement;
  if (task) focused = document.activeElement;
  $("#teach-cancel").hidden = !task;
  for (const controls of document.querySelectorAll("#teach-panel fieldset")) {
    controls.disabled = !!task;
  }
  if (task) $("#teach-cancel").focus({ preventScroll: true });
  else if (hadFocus)
    (focused.isConnected ? focused : $("#teach-label")).focus({ preventScroll: true });
});

watch(["outcome", "sets"], ({ outcome: { text, undo, report } }) => {
  const button = undo && element("button", { onclick: () => runTask(undo) }, "Undo");
  const content = report ? described(report) : [text, button && " ", button].filter(Boolean);
  $("#teach-status").replaceChildren(...content);
});

/** Nothing, once the label has changed since. */
function described({ set, label, kind, examples, separation, advice }) {
  if (taughtIn(set).get(label)?.length !== examples) return [];
  const what = kind === "ignored" ? "will be ignored" : `is live as a ${kind}`;
  const meter = element("meter", { value: separation, low: 0.27, high: 0.5, optimum: 1 });
  return [
    element("p", {}, labelText(label), ` ${what}. Examples: ${examples}.`),
    element("label", {}, "Stands apart ", meter, ` ${separation.toFixed(2)}`),
    ...advice.map((text) => element("p", { className: "advice" }, text)),
  ];
}

$("#teach-cancel").onclick = () => state.task.abort();
