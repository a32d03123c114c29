// amqplib's place in the interoperability matrix. docs/interop.md describes its lines.
// It needs nothing but amqplib, so it also runs with your own project's copy.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const amqp = require("amqplib");

/** @typedef {Record<string, any>} Value */
/** @typedef {Awaited<ReturnType<typeof connect>>} Link */

/** @type {(object: object, change: (value: any) => any) => Value} */
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

/**
 * Uses amqplib's {"!": type, value} wherever the order names a type that JavaScript lacks.
 * @param {Value} value
 * @returns {any}
 */
function build(value) {
  const [[type, content]] = Object.entries(value);
  switch (type) {
    case "null":
      return null;
    case "bool":
      return content === "true";
    case "text":
      return content;
    case "rawtext":
      throw new TypeError("a JavaScript string cannot hold bytes that are not UTF-8");
    case "bytes":
      return Buffer.from(content, "hex");
    case "float":
      return Number(content);
    case "float32":
      return { "!": "float", value: Number(content) };
    case "integer":
      return Number.isSafeInteger(Number(content)) ? Number(content) : build({ int64: content });
    case "int64":
    case "timestamp":
      return { "!": type, value: BigInt(content) };
    case "decimal":
      return { "!": type, value: { places: content.split(".")[1]?.length ?? 0, digits: Number(content.replace(".", "")) } };
    case "array":
      return content.map(build);
    case "table":
      return Object.hasOwn(content, "!") ? { "!": type, value: mapValues(content, build) } : mapValues(content, build);
    default:
      return { "!": type, value: Number(content) };
  }
}

/** @type {(number: number) => string} */
function exactly(number) {
  if (Object.is(number, -0)) return "-0";
  return String(Number.isInteger(number) ? BigInt(number) : number);
}

/**
 * @param {any} native
 * @returns {Value}
 */
function describe(native) {
  if (native === null) return { null: "" };
  if (typeof native === "boolean") return { bool: String(native) };
  if (typeof native === "number") return { number: exactly(native) };
  if (typeof native === "bigint") return { integer: String(native) };
  if (typeof native === "string") return { text: native };
  if (Buffer.isBuffer(native)) return { bytes: native.toString("hex") };
  if (Array.isArray(native)) return { array: native.map(describe) };
  if (native["!"] === "timestamp") return { timestamp: exactly(native.value) };
  if (native["!"] === "decimal") return { decimal: `${native.value.digits}e-${native.value.places}` };
  return { table: mapValues(native["!"] === "table" ? native.value : native, describe) };
}

async function connect() {
  const { RABBIT_HOST: hostname, RABBIT_PORT, RABBIT_USERNAME: username, RABBIT_PASSWORD: password, RABBIT_VHOST = "/" } = process.env;
  const connection = await amqp.connect({ hostname, port: Number(RABBIT_PORT), username, password, vhost: encodeURIComponent(RABBIT_VHOST) }, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  /** @type {Promise<never>} */
  const broken = new Promise((_, reject) => {
    connection.on("error", reject);
    channel.on("error", reject);
  });
  broken.catch(() => {}); // the next order meets it
  return { connection, channel, broken };
}

/** @type {(link: Link, message: Value, bodyFile: string) => Promise<Value>} */
async function send({ channel }, message, bodyFile) {
  /** @type {Value} */
  const options = {};
  for (const [name, value] of Object.entries(message.properties)) {
    const number = value.uint8 ?? value.timestamp; // plain numbers, as properties
    options[name.replace(/_(.)/, (_, letter) => letter.toUpperCase())] = number ? Number(number) : build(value);
  }
  channel.publish(build(message.exchange), build(message.routing_key), fs.readFileSync(bodyFile), options);
  await channel.waitForConfirms();
  return {};
}

/** @type {(link: Link, queue: string, bodyFile: string) => Promise<Value>} */
async function receive({ channel }, queue, bodyFile) {
  const message = await channel.get(queue, { noAck: true });
  if (!message) throw new Error(`${queue} is empty`);
  fs.writeFileSync(bodyFile, message.content);
  /** @type {Value} */
  const properties = {};
  for (const [name, native] of Object.entries(message.properties)) {
    if (native === undefined) continue;
    properties[name.replace(/[A-Z]/, "_$&").toLowerCase()] = name === "timestamp" ? { timestamp: exactly(native) } : describe(native);
  }
  return { received: { exchange: describe(message.fields.exchange), routing_key: describe(message.fields.routingKey), properties } };
}

async function main() {
  let link = await connect();
  const { version } = JSON.parse(fs.readFileSync(path.join(path.dirname(require.resolve("amqplib")), "package.json"), "utf8"));
  console.log(JSON.stringify({ library: "amqplib", version }));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    let answer;
    try {
      answer = await Promise.race([link.broken, order.send ? send(link, order.send, order.body_file) : receive(link, order.receive, order.body_file)]);
    } catch (error) {
      answer = { error: String(error) };
      link.connection.close().catch(() => {}); // it may be closed already
      link = await connect();
    }
    console.log(JSON.stringify(answer));
  }
  await link.connection.close();
}

main();
