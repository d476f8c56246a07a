/** Drives the generators that lowering.ts makes. The build lowers this file's own `async`. */

type Steps = Generator<unknown, unknown, unknown>;
type Body = (...args: unknown[]) => Steps;

/** Tells an `await` from a `yield`. */
class Wait {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }
}

async function finish(steps: Steps, first: IteratorResult<unknown>): Promise<unknown> {
  let step = first;
  while (!step.done) {
    step = await Promise.resolve((step.value as Wait).value).then(
      (value) => steps.next(value),
      (error) => steps.throw(error),
    );
  }
  return step.value;
}

function* steps(source: AsyncIterable<unknown> | Iterable<unknown>): Generator<Wait> {
  const iterator = (async function* () {
    for await (const item of source) yield item;
  })();
  try {
    for (;;) yield new Wait(iterator.next());
  } finally {
    iterator.return();
  }
}

export const coroutines = {
  same: (value: unknown): unknown => value,
  wait: (value: unknown): Wait => new Wait(value),
  steps,

  async run(body: Body, self: unknown, args: unknown[]): Promise<unknown> {
    const steps = body.apply(self, args);
    return finish(steps, steps.next());
  },

  async *generate(body: Body, self: unknown, args: unknown[]): AsyncGenerator<unknown, unknown> {
    const steps = body.apply(self, args);
    try {
      let step = steps.next();
      while (!step.done) {
        let resumed: unknown;
        try {
          resumed = step.value instanceof Wait ? await step.value.value : yield step.value;
        } catch (error) {
          step = steps.throw(error);
          continue;
        }
        step = steps.next(resumed);
      }
      return step.value;
    } finally {
      await finish(steps, steps.return(undefined));
    }
  },

  *delegate(source: AsyncIterable<unknown>): Steps {
    const iterator =
      source[Symbol.asyncIterator]?.() ?? (source as never as Steps)[Symbol.iterator]();
    let step: IteratorResult<unknown> | undefined;
    try {
      for (let sent: unknown; ; sent = yield step.value) {
        step = (yield new Wait(iterator.next(sent))) as IteratorResult<unknown>;
        if (step.done) return step.value;
      }
    } finally {
      if (!step?.done) yield new Wait(iterator.return?.(undefined));
    }
  },
};
