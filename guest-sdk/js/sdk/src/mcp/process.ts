/** The other ends of a server's stdin and stdout. */

export interface Peer {
  listening(write: (line: string) => void): void;
  printed(line: string): void;
  exited(error: Error): void;
}

/** As standins/node.js leaves it. */
declare const process: Record<"stdin" | "stdout" | "stderr", object>;
declare const Buffer: { from(text: string): Uint8Array };

export function attach(peer: Peer): void {
  // The last complaint is the only reason that `exit` has.
  let complaint = "";
  const { error: logError } = console;
  console.error = (...parts: unknown[]): void => {
    complaint = parts.map(String).join(" ").trim();
    logError(...parts);
  };

  Object.assign(process.stdin, {
    on(event: string, listener: (chunk: Uint8Array) => void): object {
      if (event === "data") peer.listening((line) => listener(Buffer.from(`${line}\n`)));
      return process.stdin;
    },
  });
  Object.assign(process.stdout, writer(peer.printed));
  Object.assign(process.stderr, writer(console.error));

  // A server may catch this and exit again.
  let ending: Error | undefined;
  Object.assign(process, {
    exit(code = 0): never {
      ending ??= new Error(`The server exited with status ${code}. ${complaint}`.trim());
      peer.exited(ending);
      throw ending;
    },
  });
}

function writer(take: (line: string) => void): object {
  return {
    write(text: unknown, done?: unknown): boolean {
      take(String(text).trimEnd());
      if (typeof done === "function") queueMicrotask(done as () => void);
      return true;
    },
  };
}
