import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from './screen';

const FILES = `
name: Files
processors:
  Take: { type: GetFile, properties: { Input Directory: in }, routes: { success: Hold } }
  Hold: { type: LogAttribute, enabled: false }
`;

const BUSY = `
name: Busy
input-ports: { Door: { public: true, enabled: false } }
processors:
  Make: { type: GenerateFlowFile, schedule: 200 ms, properties: { Custom Text: no gzip }, routes: { success: Unpack } }
  Unpack:
    type: CompressContent
    properties: { Mode: decompress, Compression Format: gzip }
    routes: { success: drop, failure: Hold }
  Hold: { type: LogAttribute, enabled: false }
`;

test('content is shown as JSON, hex or an image, only the start of it if it is large, and is downloaded whole', async ({
  page,
  ui,
  node,
}) => {
  const large = Buffer.alloc(3 << 20, 'text ');
  const image = await page.screenshot({ clip: { x: 0, y: 0, width: 12, height: 7 } });
  mkdirSync(join(node.directory, 'in'));
  for (const [name, bytes] of Object.entries({
    json: '{"id":12345678901234567890,"a":[]}',
    binary: Buffer.from([0, 255, 65]),
    image,
    large,
  })) {
    writeFileSync(join(node.directory, 'in', name), bytes);
  }
  await ui.open(FILES);
  await expect(ui.tag('Take to Hold')).toContainText('4 queued');
  await ui.tag('Take to Hold').dblclick();
  const show = (name: string) => ui.dialog.getByRole('row', { name }).click();
  await show('json');
  await ui.tab('Content');
  await expect.poll(() => ui.field('Content').textContent()).toBe('{\n  "id": 12345678901234567890,\n  "a": []\n}');
  await show('binary');
  await expect(ui.field('Content')).toHaveText('00000000 00 ff 41 ..A');
  await show('image');
  await expect(ui.field('Content').getByRole('img')).toHaveJSProperty('naturalWidth', 12);
  await show('large');
  await expect(ui.dialog).toContainText('The first 512 KB of 3 MB');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Download' }).click(),
  ]);
  expect(readFileSync(await download.path()).equals(large)).toBe(true);
});

test('rates, bulletins, latencies, shards, volumes and peers are shown', async ({ page, ui }) => {
  await ui.open(BUSY);
  await expect(ui.tag('Make to Unpack')).toContainText('/s');
  await expect(ui.element('Unpack').locator('.trouble')).toBeVisible();
  await expect(page.getByRole('link', { name: 'Cluster' })).toBeHidden();
  await ui.visit('Health');
  await expect(page.getByRole('figure', { name: 'Session' })).toContainText(/p99[\d.]+ (µs|ms|s)/);
  await expect(page.getByRole('meter')).toHaveCount(2);
  await ui.tab('Storage');
  await expect(page.locator('.legend')).toContainText(/Journal [1-9]/);
  await expect(page.getByRole('row', { name: 'Unpack → Hold' })).toBeVisible();
  await ui.tab('Site-to-site');
  await expect(page.getByRole('row', { name: 'Door' })).toContainText('Receives as a public port');
  await ui.tab('Bulletins');
  await page.getByRole('row', { name: 'Unpack' }).first().click();
  await expect(ui.element('Unpack')).toHaveClass(/selected/);
});
