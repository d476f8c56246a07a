/** `readline`, for input that is not a terminal. */

import EventEmitter from "events";
import { Readable, type Writable } from "readable-stream";

class Interface extends EventEmitter {
  #answer: ((line: string) => void) | undefined;
  #isClosed = false;

  constructor(
    input: Readable,
    readonly output: Writable | undefined,
  ) {
    super();
    let partial = "";
    input.setEncoding("utf8");
    input.on("error", (error) => this.emit("error", error));
    input.on("data", (text) => {
      const lines = (partial + text).split(/\r?\n/);
      partial = lines.pop() ?? "";
      // One at a time, so that whoever awaits an answer can ask the next question.
      for (const line of lines) setImmediate(() => this.#take(line));
    });
    input.on("end", () => {
      if (partial !== "") setImmediate(() => this.#take(partial));
      setImmediate(() => this.close());
    });
  }

  question(query: string, answer?: (line: string) => void): Promise<string> {
    this.output?.write(query);
    return new Promise((resolve) => {
      this.#answer = answer ?? resolve;
    });
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.emit("close");
  }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    const lines = new Readable({ objectMode: true, read: () => {} });
    this.on("line", (line) => lines.push(line)).on("close", () => lines.push(null));
    return lines[Symbol.asyncIterator]();
  }

  #take(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else if (!this.#isClosed) this.emit("line", line);
  }
}

export function createInterface(
  options: Readable | { input: Readable; output?: Writable },
  output?: Writable,
): Interface {
  return "input" in options
    ? new Interface(options.input, options.output)
    : new Interface(options, output);
}
