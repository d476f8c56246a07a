export const { Headers, Request, Response } = globalThis;
export default globalThis.fetch;
