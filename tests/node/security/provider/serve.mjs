// The OpenID Connect provider `oidc-provider`, on loopback, with its own forms for login and consent.
// Usage: node serve.mjs PORT CALLBACK. Any password will do there, and names that begin with `ops` are in that group.

import Provider from 'oidc-provider';

const [port, callback] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { client_id: 'penstock', client_secret: 'a secret: 100% +/=', redirect_uris: [callback] },
    { client_id: 'robot', client_secret: 'beep', grant_types: ['client_credentials'], response_types: [] },
  ],
  pkce: { required: () => true },
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({
      sub: name,
      email: name === 'admin' ? name : `${name}@example.test`,
      email_verified: name !== 'unverified',
      groups: name.startsWith('ops') ? ['ops'] : [],
    }),
  }),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ scope: '', audience, accessTokenFormat: 'jwt' }),
    },
  },
});
provider.listen(Number(port), '127.0.0.1');
