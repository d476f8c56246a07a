/** What takes a real server. Its routes are in external/javascript/platform.rs. */

const COMPRESSED = [
  ["gzip", "H4sIAAAAAAAAA/NIzcnJ11FIzs8tKEotLk5NUSjPL8pJUVQ4vBIADRITLRsAAAA="],
  [
    "gzip",
    "H4sIAAAAAAAAA/NIzcnJ11EAAAVvV94HAAAAH4sIAAAAAAAAA0vOzy0oSi0uTk1RKM8vyklRVDi8EgALJzXqFAAAAA==",
  ],
  ["deflate", "eJzzSM3JyddRSM7PLShKLS5OTVEozy/KSVFUOLwSAIvdCms="],
  ["deflate", "80jNycnXUUjOzy0oSi0uTk1RKM8vyklRVDi8EgA="],
  ["br", "Cw2ASGVsbG8sIGNvbXByZXNzZWQgd29ybGQhIMOpAw=="],
  ["zstd", "KLUv/SAb2QAASGVsbG8sIGNvbXByZXNzZWQgd29ybGQhIMOp"],
  ["gzip, br", "CxeAH4sIAAAAAAAAA/NIzcnJ11FIzs8tKEotLk5NUSjPL8pJUVQ4vBIADRITLRsAAAAD"],
  ["gzip", "bm90IGd6aXAgYXQgYWxs"],
];

export const live = {
  async overlap(context, { url }) {
    const meet = `${url}/meet`;
    const replies = await Promise.all([fetch(meet), fetch(meet), context.http.get(meet)]);
    return replies.map((reply) => reply.status);
  },

  async time_out(_, { url }) {
    const never = fetch(`${url}/never`, { signal: AbortSignal.timeout(200) });
    const [lost, answered] = await Promise.allSettled([never, fetch(`${url}/echo`)]);
    return [lost.reason.name, answered.value.status];
  },

  race: (_, { url }) =>
    Promise.race([fetch(`${url}/never`), new Promise((done) => setTimeout(done, 50, "timer"))]),

  async poll(_, { url }) {
    let status = 0;
    fetch(`${url}/echo`).then((reply) => {
      status = reply.status;
    });
    while (!status) await new Promise(setImmediate);
    return status;
  },

  decompress: (_, { url }) =>
    Promise.all(
      COMPRESSED.map(([coding, base64]) => {
        const init = { method: "POST", headers: { coding }, body: Buffer.from(base64, "base64") };
        return fetch(`${url}/echo`, init).then(
          (reply) => reply.text(),
          (error) => error.cause.kind,
        );
      }),
    ),

  async form(_, { url }) {
    const body = new FormData();
    body.append('a "name"', "é");
    body.append("file", new Blob([Uint8Array.of(0, 13, 10, 255)], { type: "a/b" }), "退款.bin");
    const form = await (await fetch(`${url}/echo`, { method: "POST", body })).formData();
    const file = form.get("file");
    return [form.get('a "name"'), file.name, file.type, [...(await file.bytes())]];
  },

  async forward(_, { url, to }) {
    const init = { method: "POST", headers: { authorization: "key" }, body: "paid" };
    const seen = (status, target) =>
      fetch(`${url}/redirect?${new URLSearchParams({ status, to: `${target}/seen` })}`, init).then(
        (reply) => reply.text(),
        (error) => error.cause.kind,
      );
    return Promise.all([
      seen(302, ""),
      seen(307, ""),
      seen(307, to),
      seen(307, "https://undeclared.test"),
    ]);
  },
};
