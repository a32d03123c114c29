// Connects with amqplib's default options.
"use strict";

require("amqplib")
  .connect(String(process.env.AMQP_URL))
  .then(
    () => console.log("handshake accepted"),
    (error) => console.log(`handshake refused: ${error.message}`),
  );
setInterval(() => {}, 60_000);
