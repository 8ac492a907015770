// A token that the two sides pass through FIFOs. perfwatch tells a side when the other has ended.
"use strict";
const { openSync, readSync, writeSync } = require("node:fs");

const TOKEN = ".";

class Turns {
  #ends;
  #leads;
  #byte = Buffer.alloc(1);

  // `fifos` are this side's and the other's, or none for a side that is alone.
  constructor({ fifos, leads }) {
    this.#ends = fifos.map((path) => openSync(path, "r+"));
    this.#leads = leads;
  }

  // Returns once the other side has come as far.
  meet() {
    this.#handOver();
    this.#wait();
  }

  // The other side rests meanwhile, and has a turn for each of this side's.
  *take(steps) {
    if (!this.#leads) this.#wait();
    const found = yield* steps;
    this.#handOver();
    if (this.#leads) this.#wait();
    return found;
  }

  #handOver() {
    if (this.#ends.length) writeSync(this.#ends[1], TOKEN);
  }

  #wait() {
    if (!this.#ends.length) return;
    readSync(this.#ends[0], this.#byte);
    if (String(this.#byte) !== TOKEN) this.#ends = [];
  }
}

module.exports = { Turns };
