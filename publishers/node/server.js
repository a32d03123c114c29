// The HTTP conventions that every client follows.
"use strict";

const http = require("node:http");
const express = require("express");
const { MAX_BODY_BYTES, MAX_TARGET_BYTES } = require("./contract");

const BAD_ENCODING = "the text must be percent-encoded UTF-8";

/** An answer other than 200. */
class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** @type {express.ErrorRequestHandler} */
function explain(error, _request, response, next) {
  if (response.headersSent) return next(error);
  if (error instanceof URIError) error = new Refusal(400, BAD_ENCODING);
  if (error.status === 413) error = new Refusal(413, "the body is larger than 1 MiB");
  response.status(error.status ?? 500).type("text").send(error.message);
}

/**
 * Node's parser refuses a path that is not ASCII before Express sees it, and would give no reason.
 * @type {(error: NodeJS.ErrnoException, socket: import("node:stream").Duplex) => void}
 */
function explainUnparsed(error, socket) {
  const reason = error.code === "HPE_INVALID_URL" ? BAD_ENCODING : error.message;
  socket.end(`HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n${reason}`, () => socket.destroy());
}

class Server {
  #app = express();

  constructor() {
    this.#app.enable("strict routing").enable("case sensitive routing").disable("etag").disable("x-powered-by");
    this.#app.use((request, _response, next) => {
      if (request.url.length > MAX_TARGET_BYTES) throw new Refusal(414, "the path is longer than 8192 bytes");
      if (/[^ -~]/.test(request.url)) throw new Refusal(400, BAD_ENCODING);
      next();
    });
  }

  /**
   * Serves exactly one method at a path. Express by itself would also answer HEAD and OPTIONS.
   * @param {string} method
   * @param {string} path
   * @param {(request: express.Request, response: express.Response) => Promise<string> | string} answer
   */
  route(method, path, answer) {
    this.#app.all(
      path,
      (request, response, next) => {
        if (request.method === method) return next();
        response.set("Allow", method);
        throw new Refusal(405, `use ${method}`);
      },
      express.raw({ type: () => true, limit: MAX_BODY_BYTES, inflate: false }),
      async (request, response) => {
        response.type("text");
        response.send(await answer(request, response));
      },
    );
  }

  /**
   * Resolves with the port.
   * @param {string} host
   * @param {number} port
   * @returns {Promise<number>}
   */
  listen(host, port) {
    this.#app.use(() => {
      throw new Refusal(404, "no such path");
    });
    this.#app.use(explain);
    const server = http.createServer({ maxHeaderSize: 1 << 16 }, this.#app);
    server.on("clientError", explainUnparsed);
    return new Promise((resolve, reject) => {
      server.once("error", (error) => reject(new Error(`cannot serve HTTP: ${error.message}`)));
      server.listen(port, host, () => resolve(/** @type {import("node:net").AddressInfo} */ (server.address()).port));
    });
  }
}

exports.Refusal = Refusal;
exports.Server = Server;
