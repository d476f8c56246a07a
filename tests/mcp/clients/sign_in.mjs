// The official client knows only the URL of /mcp, and signs in with a real OpenID provider. The
// same provider gives the host a token of its own, by client credentials.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Provider from "oidc-provider";

const AUDIENCE = "skillhost";
const CALLBACK = "http://127.0.0.1:1/callback";

const web = createServer().listen(0, "127.0.0.1");
await once(web, "listening");
const issuer = `http://127.0.0.1:${web.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  scopes: ["openid", "skills"],
  clients: [
    {
      client_id: "the host",
      client_secret: "p@ss: word+",
      grant_types: ["client_credentials"],
      redirect_uris: [],
      response_types: [],
    },
  ],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({
        scope: "skills",
        audience: AUDIENCE,
        accessTokenFormat: "jwt",
      }),
    },
  },
});
const serveProvider = provider.callback();

// Ada signs in and consents.
async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
  grant.addOIDCScope("skills");
  grant.addResourceScope(params.resource, "skills");
  const result = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

// A service that says whose token it got.
function service(request, response) {
  const claims = request.headers.authorization.split(".")[1];
  response.end(JSON.stringify(JSON.parse(Buffer.from(claims, "base64url")).client_id));
}

web.on("request", (request, response) => {
  if (request.url === "/service") return service(request, response);
  return (request.url.startsWith("/interaction/") ? interact : serveProvider)(request, response);
});

const permissions = { network: [issuer], secrets: [{ name: "TOKEN", for: [issuer] }] };
const oauth = {
  token_url: `${issuer}/token`,
  client_id: "the host",
  client_secret_env: "CLIENT_SECRET",
  scope: "skills",
  resource: issuer,
};
const config = {
  oidc: { issuer, audience: AUDIENCE, scopes: ["skills"] },
  secrets: { TOKEN: { oauth } },
  grants: { service: permissions },
};
writeFileSync("skillhost.yaml", JSON.stringify(config));
const handler = { http: `${issuer}/service`, headers: { Authorization: `Bearer $\{TOKEN}` } };
const manifest = { name: "service", description: "Asks the service.", handler, permissions };
mkdirSync("skills/service");
writeFileSync("skills/service/manifest.yaml", JSON.stringify(manifest));

const host = spawn(process.env.SKILLHOST, ["serve", "--json", "--listen", "127.0.0.1:0"], {
  env: { ...process.env, CLIENT_SECRET: "p@ss: word+" },
  stdio: ["ignore", "pipe", "inherit"],
});
process.on("exit", () => host.kill());
const url = new URL("/mcp", JSON.parse((await once(host.stdout, "data"))[0]).url);

// Follows redirects as a browser would, up to the client's own address.
async function browse(address) {
  const cookies = new Map();
  while (!address.href.startsWith(CALLBACK)) {
    const cookie = [...cookies.values()].join("; ");
    const reply = await fetch(address, { redirect: "manual", headers: { cookie } });
    for (const line of reply.headers.getSetCookie()) {
      cookies.set(line.split("=")[0], line.split(";")[0]);
    }
    assert.ok(reply.headers.has("location"), await reply.text());
    address = new URL(reply.headers.get("location"), address);
  }
  assert.ok(address.searchParams.has("code"), address.href);
  return address.searchParams.get("code");
}

const kept = {};
const authProvider = {
  redirectUrl: CALLBACK,
  clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => Object.assign(kept, { client }),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => Object.assign(kept, { tokens }),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
  redirectToAuthorization: async (address) => Object.assign(kept, { code: await browse(address) }),
};
const transport = () => new StreamableHTTPClientTransport(url, { authProvider });
const [client, first] = [new Client({ name: "test", version: "1" }), transport()];
await assert.rejects(client.connect(first), UnauthorizedError);
await first.finishAuth(kept.code);
await client.connect(transport());

const call = async (request) => JSON.parse((await client.callTool(request)).content[0].text);
const _meta = { "skillhost/user": "bob" };
const seen = await call({ name: "probe", arguments: { steps: [{ op: "context" }] }, _meta });
assert.equal(seen.user, "ada");
assert.match((await client.callTool({ name: "service" })).content[0].text, /the host/);
await client.close();
process.exit(0);
