// Works through deliveries in their order, at the pace that it is told.
"use strict";

/** @typedef {import("./finisher").Delivery} Delivery */
/** @typedef {import("../../publishers/node/contract").Pace} Pace */

class Worker {
  /** @type {Delivery[]} */
  #waiting = [];
  /** Being worked on. @type {Delivery[]} */
  #batch = [];
  #startedAt = 0;
  #advancing = false;
  #ending = false;
  /** @type {(() => void)[]} */
  #whenIdle = [];
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #finisher;
  #pace;

  /**
   * @param {import("./finisher").Finisher} finisher
   * @param {Pace} pace
   */
  constructor(finisher, pace) {
    this.#finisher = finisher;
    this.#pace = pace;
  }

  get held() {
    return this.#batch.length + this.#waiting.length;
  }

  /** @param {Delivery} delivery */
  add(delivery) {
    this.#waiting.push(delivery);
    this.#wake();
  }

  /** @param {Pace} pace */
  setPace(pace) {
    this.#pace = pace;
    this.#wake();
  }

  /** Forgets what the broker has taken back with a closed channel. */
  dropOrphans() {
    this.#waiting = this.#finisher.withoutOrphans(this.#waiting);
    this.#batch = this.#finisher.withoutOrphans(this.#batch);
    this.#wake();
  }

  /**
   * Lifts a hold for good, and resolves when nothing is held.
   * @returns {Promise<void>}
   */
  finishAll() {
    this.#ending = true;
    this.#wake();
    return new Promise((resolve) => this.#whenIdle.push(resolve));
  }

  /** Looks again once the deliveries that have already arrived are in. */
  #wake() {
    if (this.#advancing) return;
    this.#advancing = true;
    setImmediate(() => this.#advance());
  }

  async #advance() {
    clearTimeout(this.#timer);
    while ((!this.#pace.hold || this.#ending) && this.held > 0) {
      const work = (this.#pace.work_ns ?? 0) / 1e6;
      if (this.#batch.length === 0) {
        // Without work, one write to the history serves them all.
        this.#batch = this.#waiting.splice(0, this.#finisher.order.forward?.batch ?? (work > 0 ? 1 : Infinity));
        this.#startedAt = performance.now();
        this.#finisher.begin(this.#batch);
      }
      const left = this.#startedAt + work * this.#batch.length - performance.now();
      if (left > 0) {
        this.#timer = setTimeout(() => this.#wake(), Math.ceil(left));
        break;
      }
      await this.#finisher.finish(this.#batch);
      this.#batch = [];
    }
    this.#advancing = false;
    if (this.held === 0) for (const resolve of this.#whenIdle.splice(0)) resolve();
  }
}

exports.Worker = Worker;
