// What the environment tells a client.
"use strict";

const os = require("node:os");

/** @typedef {ReturnType<typeof readSettings>} Settings */

/** @type {(name: string, fallback: string) => string} */
const text = (name, fallback) => process.env[name]?.trim() || fallback;

/** @type {(name: string, fallback: number, least: number, most?: number) => number} */
function number(name, fallback, least, most = 65535) {
  const given = text(name, String(fallback));
  if (!/^\d+$/.test(given) || Number(given) < least || Number(given) > most) {
    console.error(`${name} must be a whole number from ${least} to ${most}, not ${JSON.stringify(given)}`);
    process.exit(2);
  }
  return Number(given);
}

/**
 * @param {string} role
 * @param {number} defaultPort
 */
function readSettings(role, defaultPort) {
  const now = Date.now() * 1000;
  return {
    queue: text("QUEUE", "publisher"),
    prefetch: number("PREFETCH", 100, 1),
    host: text("RABBIT_HOST", "127.0.0.1"),
    port: number("RABBIT_PORT", 5672, 1),
    username: text("RABBIT_USERNAME", "guest"),
    password: process.env.RABBIT_PASSWORD || "guest",
    vhost: text("RABBIT_VHOST", "/"),
    heartbeat: number("RABBIT_HEARTBEAT", 10, 1),
    httpHost: text("HTTP_HOST", "127.0.0.1"),
    httpPort: number("PORT", defaultPort, 0),
    name: text("STOAT_CLIENT", `node-${role}-${(now + (process.pid % 1000)).toString(16)}`),
    eventsFile: text("STOAT_EVENTS", os.devNull),
    /** Only the harness sets it. */
    portFile: text("STOAT_PORT_FILE", ""),
    epoch: number("STOAT_EPOCH", now, 0, 2 ** 53),
  };
}

exports.readSettings = readSettings;
