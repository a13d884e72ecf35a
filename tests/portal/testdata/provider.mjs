// npm's oidc-provider, set up as a site's provider would be. The test switches it by POST /switch?down, ?up and ?demote.
import { generateKeyPairSync } from "node:crypto";
import { createServer } from "node:http";

const [prefix, address, portal] = process.argv.slice(2);
const { default: Provider } = await import(`${prefix}/node_modules/oidc-provider/lib/index.js`);
const [host, port] = address.split(":");
let groups = ["zaentrum-admin"];
let down = false;

const provider = new Provider(`http://${address}`, {
  clients: [{ client_id: "portal", token_endpoint_auth_method: "none", redirect_uris: [`${portal}/portal/callback`], grant_types: ["authorization_code", "refresh_token"] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  claims: { openid: ["sub"], profile: ["name"] },
  issueRefreshToken: () => true,
  extraTokenClaims: () => ({ groups }),
  features: {
    revocation: { enabled: true },
    resourceIndicators: {
      defaultResource: () => "urn:portal",
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "", audience: "portal", accessTokenFormat: "jwt", accessTokenTTL: 6 }),
    },
  },
});
provider.on("refresh_token.destroyed", () => console.log("a refresh token was revoked"));
provider.on("end_session.success", () => console.log("the session has ended"));

const serve = provider.callback();
createServer((request, reply) => {
  const [path, change] = request.url.split("?");
  if (path === "/switch") {
    down = change === "down";
    if (change === "demote") groups = [];
    return reply.end();
  }
  return down ? reply.writeHead(503).end() : serve(request, reply);
}).listen(Number(port), host, () => console.log("listening"));
