// What the careful and the careless application share.
"use strict";

const http = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const amqp = require("amqplib");

const RETRY_MS = 200;

/** Calls `use` with a new confirm channel each time that the last one is lost. */
async function stayConnected(use) {
  for (;;) {
    let connection;
    try {
      connection = await amqp.connect(process.env.AMQP_URL, { noDelay: true });
      connection.on("error", (error) => console.error(error.message));
      const channel = await connection.createConfirmChannel();
      channel.on("error", (error) => console.error(error.message));
      const lost = new Promise((resolve) => channel.once("close", resolve));
      for (const queue of ["orders", "invoices"]) {
        await channel.assertQueue(queue, { arguments: { "x-queue-type": "quorum" } });
      }
      await channel.prefetch(10);
      await use(channel);
      await lost;
    } catch (error) {
      console.error(error.message);
    }
    connection?.close().catch(() => {});
    await sleep(RETRY_MS);
  }
}

/** Resolves when the broker has confirmed the message. */
function publish(channel, queue, body, options = { persistent: true }) {
  return new Promise((resolve, reject) => {
    channel.sendToQueue(queue, body, options, (error) => (error ? reject(error) : resolve()));
  });
}

/** Serves POST /publish/:message, and answers 200 if `accept` resolves. */
function serve(accept) {
  http
    .createServer((request, response) => {
      const [, message] = request.url.match(/^\/publish\/(.+)$/) ?? [];
      if (request.method !== "POST" || !message) {
        response.writeHead(404).end();
        return;
      }
      accept(Buffer.from(message)).then(
        () => response.end(),
        () => response.writeHead(503).end(),
      );
    })
    .listen(Number(process.env.PORT ?? 8080), "127.0.0.1");
}

/** Runs the function that the command line names. */
function main(programs) {
  const program = programs[process.argv[2]];
  if (!program) {
    console.error(`write one of: ${Object.keys(programs).join(", ")}`);
    process.exit(2);
  }
  program();
}

module.exports = { main, publish, serve, stayConnected };
