// The Node consumer: it prints and acknowledges the messages of a RabbitMQ queue.
"use strict";

const { Program } = require("../../publishers/node/program");
const { Refusal } = require("../../publishers/node/server");
const { Subscription } = require("./subscription");

function main() {
  const program = new Program("consumer", 3001);
  const { portFile, queue, prefetch } = program.settings;
  let current = portFile ? undefined : new Subscription(program, { queue, prefetch, print: true, declare: true });

  program.describeRole = () => ({ subscribed: current?.subscribed ?? false, held: current?.worker.held ?? 0 });
  program.control("/subscription", (/** @type {import("../../publishers/node/contract").Subscription} */ order) => {
    if (current) throw new Refusal(409, "there is a subscription already");
    current = new Subscription(program, order);
  });
  program.control("/subscription/pace", (/** @type {import("../../publishers/node/contract").Pace} */ pace) => {
    if (!current) throw new Refusal(409, "there is no subscription");
    current.worker.setPace(pace);
  });
  program.control("/subscription/end", async () => {
    const ending = current;
    await ending?.end();
    if (current === ending) current = undefined;
  });
  program.run();
}

main();
