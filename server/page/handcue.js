/**
 * A client for handcue's WebSocket. One file with no dependencies, for browsers and Node.
 *
 *   const stream = new Handcue("http://127.0.0.1:8000")
 *     .on("gesture", ({ label }) => console.log(label))
 *     .start({ layout: "webxr" });
 *   stream.send({ t: performance.now(), hands: [{ side: "right", joints }] });
 *   const summary = await stream.end();
 */

const OPEN = 1;
const NORMAL_CLOSE = 1000;
const REFUSED = 1008;
const CONFIGURABLE = [
  ...["gestures", "only", "also", "sensitivity"],
  ...["hold_ms", "cooldown_ms", "engage", "updates"],
];
const SIDES = [null, "left", "right"];
// The layouts that do not have 21 joints.
const N_JOINTS = { shrec21: 20, realsense: 22, webxr: 25, openxr: 26, mrtk: 26, mrtk3: 26 };

export class Handcue {
  /** `idle`, `connecting`, `ready`, `reconnecting` or `closed`. */
  state = "idle";
  /** The labels listened for, as of the last `ready`. */
  labels = [];
  /** The `engaged` event of the hand that has woken the stream, or null. */
  engaged = null;
  /** The server's API key, for the next connection. */
  key;

  #url;
  #WebSocket;
  #delays;
  #listeners = new Map();
  #socket = null;
  #options = null;
  #accepted = null;
  #unanswered = [];
  #failures = 0;
  #sentAt = 0;
  #timer;
  #ending = null;

  /**
   * @param {string | URL} url The server, as http(s) or ws(s), with or without `/v1/stream`.
   * @param {object} [settings]
   * @param {string} [settings.key] The server's API key, if it has one.
   * @param {typeof WebSocket} [settings.WebSocket] For Node before 22: that of the `ws` package.
   * @param {number} [settings.minDelayMs] The first wait before reconnecting. It then doubles.
   * @param {number} [settings.maxDelayMs] The longest wait.
   */
  constructor(
    url = "http://127.0.0.1:8000",
    { key, WebSocket = globalThis.WebSocket, minDelayMs = 250, maxDelayMs = 5000 } = {},
  ) {
    if (!WebSocket) {
      throw new TypeError("No WebSocket here. Use Node 22, or pass { WebSocket } from `ws`.");
    }
    this.#url = streamUrl(url);
    this.key = key;
    this.#WebSocket = WebSocket;
    this.#delays = { minDelayMs, maxDelayMs };
  }

  /**
   * Calls `listener` with each message of a type: `ready`, `gesture`, `gesture_end`, `engaged`,
   * `disengaged`, `hand`, `pair`, `step`, `error` or `summary`. The type `state` gives `{ state }`
   * whenever that changes.
   */
  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return this;
  }

  off(type, listener) {
    this.#listeners.get(type)?.delete(listener);
    return this;
  }

  /** Resolves with the next message of a type. Rejects if the stream closes first. */
  next(type) {
    return new Promise((resolve, reject) => {
      let cause = "The stream is closed.";
      const onError = ({ message }) => (cause = message);
      const onState = ({ state }) => state === "closed" && settle(reject, new Error(cause));
      const onMessage = (message) => settle(resolve, message);
      const settle = (finish, value) => {
        this.off(type, onMessage).off("error", onError).off("state", onState);
        finish(value);
      };
      this.on(type, onMessage).on("error", onError).on("state", onState);
      onState(this);
    });
  }

  /**
   * Opens a stream with the fields of `start`, in place of any that is open, and opens it again
   * whenever it drops. A `start` that the server refuses gives an `error` and is not retried.
   */
  start(options) {
    // A stream that is ending closes by itself, after its last events.
    if (this.#ending) this.#socket = this.engaged = null;
    this.#disconnect();
    this.#options = { ...options };
    this.#failures = 0;
    this.#connect();
    this.#enter("connecting");
    return this;
  }

  /** Sends a frame. With no connection it is dropped, as it would be stale, and false returned. */
  send(frame) {
    if (this.#socket?.readyState !== OPEN || this.#ending) return false;
    this.#socket.send(packed(frame, N_JOINTS[this.#options.layout] ?? 21) ?? asJson(frame));
    this.#sentAt = frame?.t ?? this.#sentAt;
    return true;
  }

  /** Changes the set or the options, here and in later connections. */
  configure(changes) {
    if (!this.#options) throw new Error("Call start() before configure().");
    const fixed = Object.keys(changes).find((name) => !CONFIGURABLE.includes(name));
    if (fixed) throw new TypeError(`configure() takes ${CONFIGURABLE.join(", ")}, not ${fixed}.`);
    this.#options = configured(this.#options, changes);
    if (this.send({ ...changes, type: "configure" })) this.#unanswered.push(changes);
    return this;
  }

  /** Ends the gesture under way and closes. Resolves with the `summary`, or null if none came. */
  end() {
    if (this.#ending) return this.#ending;
    const socket = this.#socket;
    if (!this.send({ type: "end" })) return Promise.resolve(this.close() ?? null);
    this.#ending = new Promise((resolve) => {
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (socket === this.#socket) this.#receive(message);
        else if (socket.readyState === OPEN) this.#emit(message);
        if (message.type === "summary") resolve(message);
      };
      socket.addEventListener("close", () => resolve(null));
    });
    return this.#ending;
  }

  /** Closes at once, with no more events. */
  close() {
    this.#disconnect();
    this.#enter("closed");
  }

  #connect() {
    const socket = (this.#socket = new this.#WebSocket(this.#url, protocols(this.key)));
    socket.onopen = () => {
      this.#accepted = this.#options;
      this.#unanswered = [{}];
      this.send({ ...this.#options, type: "start" });
    };
    socket.onmessage = ({ data }) => socket === this.#socket && this.#receive(JSON.parse(data));
    // Node 20's own WebSocket gives `error` and no `close` when it cannot connect.
    socket.onclose = socket.onerror = ({ code }) => socket === this.#socket && this.#dropped(code);
  }

  #disconnect() {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = this.#ending = null;
    socket?.close(NORMAL_CLOSE);
    this.#disengage();
  }

  /** The server cannot say that a lost stream has gone to sleep. */
  #disengage() {
    if (!this.engaged) return;
    this.#receive({ ...this.engaged, type: "disengaged", reason: "stream", t: this.#sentAt });
  }

  #receive(message) {
    if (message.type === "ready") {
      // With a `cause` it tells of a change to the set, and answers nothing.
      const answered = message.cause ? {} : this.#unanswered.shift();
      this.#accepted = configured(this.#accepted, answered ?? {});
      this.labels = message.labels;
      this.#failures = 0;
      this.#enter("ready");
    } else if (message.type === "error" && refusesOptions(message.code)) {
      // Kept, a refused change would make the next connection's `start` fail for good.
      this.#unanswered.shift();
      this.#options = this.#unanswered.reduce(configured, this.#accepted);
    } else if (message.type === "engaged" || message.type === "disengaged") {
      this.engaged = message.type === "engaged" ? message : null;
    }
    this.#emit(message);
  }

  #dropped(code) {
    if (this.#ending || code === REFUSED) return this.close();
    this.#socket = null;
    this.#disengage();
    const { minDelayMs, maxDelayMs } = this.#delays;
    const delayMs = Math.min(maxDelayMs, minDelayMs * 2 ** this.#failures++);
    // The jitter keeps a restarted server's clients from all returning at once.
    this.#timer = setTimeout(() => this.#connect(), delayMs * (0.5 + Math.random() / 2));
    this.#enter("reconnecting");
  }

  #enter(state) {
    if (state === this.state) return;
    this.state = state;
    this.#emit({ type: "state", state });
  }

  #emit(message) {
    for (const listener of [...(this.#listeners.get(message.type) ?? [])]) listener(message);
  }
}

/** A binary frame, or null for what does not fit one: the server reads or explains that as JSON. */
function packed(frame, nJoints) {
  if (!Number.isFinite(frame?.t) || !Array.isArray(frame.hands) || frame.type) return null;
  const view = new DataView(new ArrayBuffer(12 + frame.hands.length * (8 + 12 * nJoints)));
  view.setFloat64(0, frame.t, true);
  view.setUint32(8, frame.hands.length, true);
  let at = 8;
  for (const hand of frame.hands) {
    const [id, side] = [hand?.id ?? 0, SIDES.indexOf(hand?.side ?? null)];
    if (!Number.isInteger(id) || id < 0 || id >= 2 ** 31 || side < 0) return null;
    const joints = listed(hand?.joints);
    if (!Array.isArray(joints) || joints.length !== nJoints) return null;
    view.setInt32((at += 4), hand.id ?? -1, true);
    view.setUint32((at += 4), side, true);
    for (const joint of joints) {
      const xyz =
        Array.isArray(joint) || ArrayBuffer.isView(joint) ? joint : [joint?.x, joint?.y, joint?.z];
      if (xyz.length !== 3) return null;
      for (const value of xyz) {
        if (typeof value !== "number") return null;
        view.setFloat32((at += 4), value, true);
      }
    }
  }
  return view.buffer;
}

/** One typed array may hold all of a hand's coordinates, joint after joint. */
function listed(joints) {
  if (!ArrayBuffer.isView(joints)) return joints;
  const length = Math.ceil(joints.length / 3);
  return Array.from({ length }, (_, joint) => [...joints.subarray(3 * joint, 3 * joint + 3)]);
}

function asJson(message) {
  return JSON.stringify(message, (name, value) => {
    if (!ArrayBuffer.isView(value)) return value;
    return name === "joints" ? listed(value) : [...value];
  });
}

/** A subprotocol cannot hold every character that a key can, such as Base64's `/` and `=`. */
function protocols(key) {
  if (!key) return [];
  if (/^[\w.~+\-!#$%&'*^`|]+$/.test(key)) return ["handcue", `bearer.${key}`];
  const bytes = [...new TextEncoder().encode(key)];
  return ["handcue", `bearer-hex.${bytes.map((x) => x.toString(16).padStart(2, "0")).join("")}`];
}

function streamUrl(server) {
  if (!/^(http|ws)s?:\/\//.test(server)) {
    throw new TypeError(`The server's URL must start with http(s):// or ws(s)://, not ${server}.`);
  }
  const url = new URL(String(server).replace(/^http/, "ws"));
  url.pathname = `${url.pathname.replace(/\/(v1\/stream\/?)?$/, "")}/v1/stream`;
  url.hash = "";
  return url.href;
}

/** As on the server, a change of set clears what named its labels. */
function configured(options, changes) {
  const set = options.gestures ?? "default";
  if ((changes.gestures ?? set) === set) return { ...options, ...changes };
  const kept = Object.entries(options).filter(
    ([name, value]) =>
      name === "engage" || !CONFIGURABLE.includes(name) || typeof value !== "object",
  );
  return { ...Object.fromEntries(kept), ...changes };
}

function refusesOptions(code) {
  const ofStore = ["store_unavailable", "newer_store"];
  return ["bad_option", "unknown_set", "unknown_label", "clips_only", ...ofStore].includes(code);
}
