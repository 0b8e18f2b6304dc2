/** The teaching panel's set as a whole: the shipped gestures in it, and its file. */

import * as api from "./api.js";
import { $, download, element, labelText, showEach } from "./dom.js";
import { setNamed, state, update, watch } from "./state.js";
import { runTask } from "./tasks.js";

const included = () => setNamed(state.teachSet)?.include ?? [];
const usual = () => setNamed("default")?.labels ?? [];

async function include(labels) {
  await runTask(async (signal) => {
    const { name } = await api.include(state.teachSet, labels, signal);
    await api.refreshSets(signal);
    update({ gestures: name });
  });
  draw(state);
}

function draw({ teachSet }) {
  const set = setNamed(teachSet);
  const shipped = [...usual(), ...(setNamed("default")?.on_request ?? [])];
  const boxes = showEach($("#include"), shipped, (label) => {
    const onchange = ({ target }) =>
      include(target.checked ? [...included(), label] : included().filter((x) => x !== label));
    const box = element("input", { type: "checkbox", onchange });
    return element("label", {}, box, labelText(label));
  });
  for (const [label, { control }] of boxes) control.checked = included().includes(label);
  const count = usual().filter((label) => included().includes(label)).length;
  const isAll = count > 0 && count === usual().length;
  Object.assign($("#include-all"), { checked: isAll, indeterminate: count > 0 && !isAll });
  $("#include-notice").hidden = !set?.examples || set.include.length > 0;
  $("#set-export").hidden = $("#set-delete").hidden = !set?.examples;
}

watch(["sets", "teachSet"], draw);

$("#include-all").onchange = ({ target }) => {
  const others = included().filter((label) => !usual().includes(label));
  include(target.checked ? [...usual(), ...others] : others);
};

$("#set-export").onclick = () =>
  runTask(async (signal) => {
    download(await api.exportSet(state.teachSet, signal), `${state.teachSet}.handcue.json`);
  });

$("#set-import").onclick = () => $("#set-file").click();
$("#set-file").onchange = ({ target }) => {
  const [[file], { teachSet }] = [target.files, state];
  target.value = "";
  const replace = Boolean(setNamed(teachSet)?.examples);
  if (!file || (replace && !confirm(`Replace ${teachSet} and all its examples?`))) return;
  runTask(async (signal) => {
    const { name, labels } = await api.importSet(teachSet, file, replace, signal);
    await api.refreshSets(signal);
    update({ gestures: name });
    return { text: `Imported ${name}. Labels: ${labels.length}.` };
  });
};

$("#set-delete").onclick = () => {
  const { teachSet } = state;
  if (!confirm(`Delete the set ${teachSet} and all its examples?`)) return;
  runTask((signal) => api.deleteSet(teachSet, signal));
};
