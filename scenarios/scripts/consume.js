// Consumes the queue `events`, and prints every way in which amqplib may report trouble.
"use strict";

async function main() {
  const connection = await require("amqplib").connect(String(process.env.AMQP_URL));
  const channel = await connection.createChannel();
  for (const emitter of [connection, channel]) {
    emitter.on("error", (error) => console.log(`event: ${error.message}`));
    emitter.on("close", () => console.log("event: closed"));
  }
  await channel.consume("events", (message) => console.log(message ? "a message" : "a null message"));
  console.log("subscribed");
}

main();
