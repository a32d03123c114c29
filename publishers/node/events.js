// A client's history lines.
"use strict";

const fs = require("node:fs");
const { crc32 } = require("node:zlib");

/** How long a line may wait when no frame depends on it. */
const FLUSH_DELAY_MS = 10;

/**
 * Encodes one field of a line, with its leading comma.
 * @type {(name: string, value: unknown) => string}
 */
const field = (name, value) => `,"${name}":${JSON.stringify(value)}`;

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** @type {(body: Buffer) => string} */
function sumField(body) {
  const sum = crc32(body); // toString(16) is slow beyond 31 bits
  return `,"sum":"${HEX[sum >>> 24] + HEX[(sum >>> 16) & 255] + HEX[(sum >>> 8) & 255] + HEX[sum & 255]}"`;
}

/** Writes lines in batches. Call flush before sending a frame that a recorded line announces. */
class Events {
  #lines = "";
  #channels = 0;
  #file;
  #client;
  #start;
  #timer = setTimeout(() => this.flush(), FLUSH_DELAY_MS);

  /** @param {import("./settings").Settings} settings */
  constructor(settings) {
    this.#file = fs.openSync(settings.eventsFile, "a", 0o600);
    this.#client = field("client", settings.name);
    this.#start = performance.timeOrigin * 1000 - settings.epoch;
  }

  /** The `chan` field of a new channel. */
  newChan() {
    return field("chan", `c${++this.#channels}`);
  }

  /**
   * @param {string} type
   * @param {string} fields
   */
  record(type, fields) {
    if (!this.#lines) this.#timer.refresh();
    const t = Math.trunc(this.#start + performance.now() * 1000);
    this.#lines += `{"t":${t},"type":"${type}"${this.#client}${fields}}\n`;
  }

  /** Returns when every recorded line has left the process. */
  flush() {
    if (!this.#lines) return;
    try {
      fs.writeFileSync(this.#file, this.#lines);
    } catch (error) {
      console.error(`cannot write the history: ${error}`);
      process.exit(1); // going on would do things that no line shows
    }
    this.#lines = "";
  }
}

exports.Events = Events;
exports.field = field;
exports.sumField = sumField;
