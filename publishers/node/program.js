// What a publisher and a consumer have in common.
"use strict";

const fs = require("node:fs");
const { Events } = require("./events");
const { Link, log, reasonOf } = require("./link");
const { Outbox } = require("./outbox");
const { Refusal, Server } = require("./server");
const { readSettings } = require("./settings");
const { Stream } = require("./stream");

class Program {
  server = new Server();
  /** The role's share of GET /health. */
  describeRole = () => ({ subscribed: false, held: 0 });

  /**
   * @param {string} role
   * @param {number} defaultPort
   */
  constructor(role, defaultPort) {
    this.settings = readSettings(role, defaultPort);
    this.events = new Events(this.settings);
    this.link = new Link(this.settings);
    this.outbox = new Outbox(this.settings.name, this.events);
    this.#serveHealth();
    this.#serveStreams();
  }

  /**
   * Serves one of the harness's commands. A client that runs alone serves none.
   * @template Command
   * @param {string} path
   * @param {(command: Command) => unknown} obey
   */
  control(path, obey) {
    if (!this.settings.portFile) return;
    this.server.route("POST", path, async (request) => {
      await obey(JSON.parse(request.body));
      this.events.flush();
      return "OK";
    });
  }

  #serveHealth() {
    const { link, outbox } = this;
    this.server.route("GET", "/health", (_request, response) => {
      this.events.flush(); // whatever the answer counts is in the history, even if a kill follows
      response.type("json").status(link.connection ? 200 : 503);
      return JSON.stringify({
        connected: Boolean(link.connection),
        connections: link.connections,
        blocked: link.blocked,
        streaming: Boolean(outbox.stream),
        unconfirmed: outbox.unconfirmed,
        ...this.describeRole(),
      });
    });
  }

  #serveStreams() {
    const { outbox } = this;
    this.control("/stream", (/** @type {import("./contract").Stream} */ order) => {
      if (outbox.stream) throw new Refusal(409, "a stream is already running");
      outbox.stream = new Stream(order);
      outbox.wake();
    });
    this.control("/stream/rate", (/** @type {{rate: number}} */ { rate }) => {
      if (outbox.stream) outbox.stream.order.rate = rate;
      outbox.wake();
    });
    this.control("/stream/end", () => (outbox.stream = undefined));
  }

  /** Serves HTTP until the process is told to end. */
  async run() {
    const { name, httpHost, httpPort, portFile } = this.settings;
    const stop = async () => {
      await this.link.close();
      this.events.flush();
      process.exit(0);
    };
    process.on("SIGINT", stop).on("SIGTERM", stop);
    try {
      const port = await this.server.listen(httpHost, httpPort);
      log(`${name} listens on http://${httpHost}:${port}`);
      if (!portFile) return;
      fs.writeFileSync(portFile, `${port}\n`);
      process.stdin.on("close", stop).resume(); // the harness is gone, or done with us
    } catch (error) {
      log(reasonOf(error));
      process.exit(1);
    }
  }
}

exports.Program = Program;
