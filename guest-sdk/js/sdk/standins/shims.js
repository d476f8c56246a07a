// The SDK's build for browsers refuses stdio.
export * from "@modelcontextprotocol/server/_shims";
export const { process } = globalThis;
