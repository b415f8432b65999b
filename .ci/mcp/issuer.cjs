// An authorization server at which "ada" is always logged in, and agrees to everything.
// Usage: issuer.cjs PORT ISSUER. Each start makes a new key.
const { generateKeyPairSync } = require("node:crypto");
const { createServer } = require("node:http");
const { Provider } = require(`${process.env.MCP_PEERS}/oidc-provider`);

const [port, issuer] = process.argv.slice(2);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const machine = { client_secret: "secret", grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };

const provider = new Provider(issuer, {
  jwks: { keys: [{ ...key, kid: "one" }] },
  clients: ["robot", "hasty"].map((client_id) => ({ client_id, ...machine })),
  scopes: ["openid", "offline_access", "tools", "process"],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  issueRefreshToken: () => true,
  ttl: { ClientCredentials: (_, token) => (token.clientId === "hasty" ? 1 : 600) },
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "tools process", accessTokenFormat: "jwt" }),
    },
  },
});

async function agree(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const others = provider.callback();
createServer((request, response) => (request.url.startsWith("/interaction/") ? agree : others)(request, response)).listen(
  port,
  "127.0.0.1",
);
