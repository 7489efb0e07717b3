import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from './node';
import { expect, test } from './screen';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';

test('markup in names, attributes and content stays text', async ({ page, ui }) => {
  const [name, source] = [
    '<b id=planted>B',
    { 'Custom Text': MARKUP, filename: MARKUP, [MARKUP]: MARKUP, 'Mime Type': 'text/html' },
  ];
  const processors = {
    [name]: {
      type: 'GenerateFlowFile',
      schedule: '1 hour',
      comments: MARKUP,
      properties: source,
      routes: { success: { to: 'Hold', name: '<i id=planted>' } },
    },
    Hold: { type: 'LogAttribute', enabled: false },
  };
  const staysText = async (where: ReturnType<typeof page.locator>): Promise<void> => {
    await expect(where).toContainText(MARKUP);
    await expect(page.locator('#planted, img[src=x], body script')).toHaveCount(0);
  };
  await ui.open(
    `name: ${JSON.stringify(MARKUP)}\nlabels: [{ text: ${JSON.stringify(MARKUP)} }]\nprocessors: ${JSON.stringify(processors)}`,
  );
  await staysText(page.locator('.note'));
  await staysText(page.getByRole('navigation', { name: 'Groups' }));
  await ui.element(name).dblclick();
  await staysText(ui.field('Custom Text'));
  await ui.finish('Close');
  await expect(ui.tag(`${name} to Hold`)).toContainText(/<i id=planted>.*1 queued/);
  await ui.tag(`${name} to Hold`).dblclick();
  await ui.dialog.getByRole('row').last().click();
  await staysText(ui.dialog.locator('.facts'));
  await ui.tab('Content');
  await staysText(ui.field('Content'));
  await ui.press('Lineage');
  await staysText(ui.field('Event'));

  const policy = (await page.request.get(ui.node.origin)).headers()['content-security-policy'];
  expect(policy).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
  const plain = await page.request.get(ui.node.origin, { headers: { 'Accept-Encoding': 'identity' } });
  expect([plain.headers()['content-encoding'], await plain.text()]).toEqual([
    undefined,
    expect.stringContaining('<title>Penstock'),
  ]);
});

test('a user sees and does only what the policies that were set here allow', async ({ page, ui, node }) => {
  await ui.open('name: Shared\nprocessors: { Private: { type: LogAttribute, enabled: false } }');
  await ui.visit('Access');
  await ui.press('Add user');
  await ui.field('Identity').fill('reader');
  await ui.finish('Save');
  await ui.tab('Policies');
  await ui.press('Edit', page.getByRole('region', { name: 'Read' }));
  await ui.field('reader').check();
  await ui.finish('Save');
  await ui.press('Account');
  await ui.pick('Dark theme');
  await ui.press('Account');
  await ui.pick('Log out');

  await page.getByLabel('Username').fill('reader');
  await page.getByLabel('Password').fill('not the password');
  await ui.press('Log in');
  await expect(page.getByRole('alert')).toContainText('not valid');
  await expect(page.locator('html')).toHaveCSS('color-scheme', 'dark');
  node.givePassword('reader');
  await ui.logIn('reader');
  await expect(ui.element('Hidden processor')).toBeVisible();
  await expect(page.getByRole('toolbar', { name: 'Add' })).toBeHidden();
  await ui.visit('Provenance');
  await expect(page.getByText('You may not see this')).toBeVisible();
});

test('single sign-on ends in the console, with a login that can make changes', async ({ page, ui, node }) => {
  const port = await freePort();
  const issuer = `http://127.0.0.1:${port}`;
  const provider = spawn(
    'node',
    ['../../tests/node/security/provider/serve.mjs', String(port), `${node.origin}/nifi-api/access/oidc/callback`],
    { stdio: 'ignore' },
  );
  try {
    ui.origins.push(issuer);
    writeFileSync(join(node.directory, 'secret'), 'a secret: 100% +/=');
    await node.start('name: Empty', [
      '--oidc-issuer',
      issuer,
      '--oidc-client',
      'penstock',
      '--oidc-secret-file',
      'secret',
      '--api-admin',
      'ops@example.test',
    ]);
    await expect(() => page.request.get(`${issuer}/.well-known/openid-configuration`)).toPass();
    await page.goto(node.origin);
    await page.getByRole('link', { name: 'Log in with single sign-on' }).click();
    await page.locator('[name=login]').fill('ops');
    await page.locator('[name=password]').fill('any');
    await ui.press('Sign-in');
    await ui.press('Continue');
    await expect(page.getByRole('button', { name: 'Account' })).toHaveText('ops@example.test');
    await ui.press('Funnel');
    await expect(ui.element('Funnel')).toBeVisible();
  } finally {
    provider.kill();
  }
});
