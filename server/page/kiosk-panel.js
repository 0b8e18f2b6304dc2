/** Puts the kiosk on the page, with a stream of its own that gets the same frames. */

import { SERVER, fetchTour } from "./api.js";
import { $ } from "./dom.js";
import { Handcue } from "./handcue.js";
import { OPTIONS, runKiosk } from "./kiosk.js";
import { frameListeners, perform } from "./sources.js";
import { update, watch } from "./state.js";

let stream = null;

watch(["isKioskOpen", "layout", "key"], ({ isKioskOpen, layout, key }) => {
  stream?.close();
  stream = isKioskOpen ? new Handcue(SERVER, { key }).start({ ...layout, ...OPTIONS }) : null;
  if (stream) runKiosk(stream, $("#kiosk"), layout.image_size ? [-1, 1] : [1, -1]);
  $("#kiosk-panel").hidden = !isKioskOpen;
  $("#use-kiosk").ariaPressed = isKioskOpen;
});

frameListeners.add((frame) => stream?.send(frame));

$("#use-kiosk").onclick = () => update({ isKioskOpen: !stream });
$("#kiosk-tour").onclick = () =>
  fetchTour().then(perform, ({ message }) => update({ fault: message }));
