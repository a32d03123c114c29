// The Node publisher: it takes messages over HTTP and sends them to RabbitMQ.
"use strict";

const { once } = require("node:events");
const { CONFIRM_TIMEOUT_MS } = require("./contract");
const { reasonOf } = require("./link");
const { Message, prepareRoute } = require("./message");
const { NO_CONFIRM } = require("./outbox");
const { Program } = require("./program");
const { Refusal } = require("./server");

const FORM_TYPE = "application/x-www-form-urlencoded";

/**
 * Reads the form by hand, because each language's parser forgives different mistakes.
 * @param {import("express").Request} request
 */
function taskField(request) {
  /** @type {string} */
  const form = request.body?.toString("latin1") ?? "";
  if (form && !request.is(FORM_TYPE)) throw new Refusal(415, `send the form as ${FORM_TYPE}`);
  const value = /(?:^|&)task=([^&]+)/.exec(form)?.[1];
  if (!value) throw new Refusal(400, "the form field task is missing or empty");
  return decodeURIComponent(value.replaceAll("+", " ").replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`));
}

/**
 * Publishes along the route, or to the queue if there is none. It throws unless the broker confirms.
 * @param {Program} program
 * @param {string} text
 * @param {string} queue
 * @param {import("./message").Route} [route]
 */
async function send({ link, outbox, events }, text, queue, route) {
  const deadline = performance.now() + CONFIRM_TIMEOUT_MS;
  let problem = "";
  if (!route) {
    route = prepareRoute({ exchange: "", key: queue, queues: [queue] });
    const signal = AbortSignal.timeout(CONFIRM_TIMEOUT_MS); // a declaration on a silent link ignores it
    const declared = link.ensureQueue(queue, signal).then(() => "", reasonOf);
    problem = await Promise.race([once(signal, "abort").then(() => NO_CONFIRM), declared]);
    if (signal.aborted) problem = NO_CONFIRM;
  }
  problem ||= await outbox.sendOnce(new Message(route, Buffer.from(text)), Math.max(1, deadline - performance.now()));
  events.flush();
  if (!problem) return;
  link.declared.delete(queue);
  throw new Refusal(503, problem === NO_CONFIRM && !link.connection ? `not connected to the broker: ${link.problem}` : problem);
}

function main() {
  const program = new Program("publisher", 3000);
  /** @type {import("./message").Route[]} */
  let taskRoutes = [];
  let tasks = 0;

  program.server.route("POST", "/publish/:message", async (request) => {
    await send(program, String(request.params.message), "publisher");
    return "Message published";
  });
  program.server.route("POST", "/task", async (request) => {
    await send(program, taskField(request), "task_queue", taskRoutes.length > 0 ? taskRoutes[tasks++ % taskRoutes.length] : undefined);
    return "Task added";
  });
  program.control("/task/routes", (/** @type {{routes: import("./contract").Route[]}} */ { routes }) => {
    [taskRoutes, tasks] = [routes.map(prepareRoute), 0];
  });
  program.link.keep("publishing", (lease) => {
    program.outbox.attach(lease);
    return lease.closed;
  });
  program.run();
}

main();
