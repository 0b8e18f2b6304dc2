/** The server's key. It is asked for when a call is refused, and kept for this tab only. */

import { $ } from "./dom.js";

const STORED_AS = "handcue-key";

export const key = sessionStorage.getItem(STORED_AS);

export function askForKey(reason) {
  $("#key-reason").textContent = reason;
  $("#key-form").hidden = false;
  $("#key").focus();
}

$("#key-form").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORED_AS, $("#key").value.trim());
  location.reload();
};
