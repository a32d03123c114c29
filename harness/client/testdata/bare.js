// The least that amqplib needs to publish or consume: the baseline of BenchmarkRecording.
"use strict";

const amqp = require("amqplib");

async function main(url, role, queue, count) {
  const connection = await amqp.connect(url, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  await channel.prefetch(100);
  const body = Buffer.alloc(64);
  const start = performance.now();
  let [sent, done] = [0, 0];
  await new Promise((resolve) => {
    const send = () => channel.publish("", queue, body, { persistent: true, messageId: `bare-${++sent}`, headers: { try: 1 } }, confirmed);
    const confirmed = () => (++done === count ? resolve() : sent < count && send());
    if (role === "publisher") while (sent < 250) send();
    else {
      channel.consume(queue, (message) => {
        channel.ack(message);
        if (++done === count) resolve();
      });
    }
  });
  console.log((performance.now() - start) / 1000);
  await channel.close();
  await connection.close();
}

main(...process.argv.slice(2, 5), Number(process.argv[5]));
