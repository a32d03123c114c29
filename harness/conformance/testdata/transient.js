// Loaded before a Node client, it makes every message transient.
"use strict";

const path = require("node:path");

const { Message } = require(path.join(process.argv[1], "../../../publishers/node/message"));
const { options } = Message.prototype;
Message.prototype.options = function () {
  return { ...options.call(this), persistent: false };
};
