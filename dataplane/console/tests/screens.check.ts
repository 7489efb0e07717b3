/** Saves a picture of every screen in both themes, for a person to look at. */

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from './cluster';
import { expect } from './screen';

test('every screen is drawn', async ({ page, ui, node }) => {
  let number = 10;
  const shoot = async (name: string): Promise<void> => {
    await expect(page.locator('.loading')).toHaveCount(0);
    await page.waitForTimeout(400);
    for (const colorScheme of ['dark', 'light'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `../../target/console-screens/${colorScheme}-${number}-${name}.png` });
    }
    number++;
  };
  const tabs = async (...names: string[]): Promise<void> => {
    for (const name of names) await ui.tab(name).then(() => shoot(name.toLowerCase().replace(' ', '-')));
  };
  const last = (name: string): Promise<void> => shoot(name).then(() => page.keyboard.press('Escape'));
  execFileSync('git', ['init', '-q', 'registry'], { cwd: node.directory });
  await node.start(readFileSync('tests/plant.yaml', 'utf8'), ['--flow-registry', 'registry']);
  await page.goto(node.origin);
  await page.getByLabel('Username').waitFor();
  await shoot('login');
  await ui.logIn('admin');
  await expect(ui.tag('Triage to Page the operator')).toContainText(/[1-5]\d\d queued/, { timeout: 60_000 });
  await shoot('canvas');
  await ui.visit('Health');
  await page.waitForTimeout(15_000);
  await shoot('health');
  await ui.visit('Flow');
  await ui.press('Processor');
  await last('palette');
  await page.keyboard.press('Control+k');
  await page.keyboard.type('read');
  await page.getByRole('option').first().waitFor();
  await last('search');
  await page.keyboard.press('?');
  await last('keyboard');
  await ui.element('Triage').click({ button: 'right' });
  await shoot('menu');
  await ui.pick('Connect to…');
  await last('connect');

  await expect(ui.tag('Tag readings to Triage')).toContainText(/\d/);
  await ui.choose(ui.element('Tag readings'), 'Stop');
  await expect(ui.tag('Pump sensors to Tag readings')).toContainText('queued');
  await ui.element('Tag readings').dblclick();
  await ui.field('site').fill('${filename:');
  await page.keyboard.type('sub');
  await page.locator('.cm-completionLabel').first().waitFor();
  await shoot('expression');
  await ui.retype('site', '#{site}-1');
  await ui.tab('Rules');
  await ui.press('Add rule');
  await ui.field('If').fill('${pressure:gt(8)}');
  await tabs('Rules', 'Relationships', 'Settings', 'State', 'About');
  await node.change('Tag readings', { config: { properties: { site: 'south' } } });
  await ui
    .press('Keep mine', page)
    .then(() => node.change('Tag readings', { config: { properties: { site: 'east' } } }));
  await page.getByText('While you were editing').waitFor();
  await ui.tab('Properties');
  await last('conflict');
  await ui.press('Discard');
  await ui.element('To rows').dblclick();
  await last('service-picker');
  await ui.choose(ui.element('Archive'), 'Configure');
  await last('group-settings');
  await ui.choose(ui.tag('Triage to Page the operator'), 'Configure');
  await last('connection');
  await ui.tag('Triage to Page the operator').dblclick();
  await ui.dialog.getByRole('row').nth(2).click();
  await shoot('queue');
  await tabs('Content', 'Hex');
  await page.keyboard.press('Escape');

  await ui.choose(ui.element('Archive'), 'Save as template');
  await ui.finish('Save');
  await ui.choose(ui.element('Archive'), 'Versions');
  await ui.press('Start version control');
  await ui.field('What changed').fill('Bundle the readings');
  await ui.finish('Commit');
  await ui.finish('Close');
  await node.change('Bundle', { config: { properties: { 'Max Bin Age': '9 sec' } } });
  await ui.choose(ui.element('Archive'), 'Versions');
  await page.getByText('Changed here').waitFor();
  await last('versions');
  await ui.element('Archive').dblclick();
  await ui.element('Store').waitFor();
  await page.keyboard.press('a');
  await page.keyboard.type('getfile');
  await page.getByRole('option', { name: /^GetFile/ }).click();
  const itself = node.origin.replace('https', 'quic');
  await ui.press('Remote group');
  await ui.field('URLs').fill(itself);
  await ui.finish('Add');
  await ui.press('Funnel');
  await ui.element('Funnel').waitFor();
  await page.keyboard.press('f');
  await shoot('inner-group');
  await ui.element(itself).dblclick();
  await ui.tab('Ports');
  await ui.press('Add a port');
  await ui.field('Name').fill('Orders');
  await ui.finish('Add');
  await last('remote-ports');

  await page.goto(`${node.origin}/#/provenance?ProcessorID=To rows`);
  await page.getByRole('row').nth(1).waitFor();
  await shoot('provenance');
  await page.getByRole('row').nth(1).click();
  await shoot('lineage');
  await tabs('Content changes', 'Details');
  await page.keyboard.press('Escape');
  for (const name of ['Services', 'Parameters', 'Library']) await ui.visit(name).then(() => shoot(name.toLowerCase()));
  await tabs('Registry');
  await ui.visit('Access');
  await ui.press('Add user');
  await ui.field('Identity').fill('CN=ops');
  await ui.finish('Save');
  await tabs('Users', 'Groups');
  await ui.tab('Policies');
  await page.getByRole('link', { name: /^Triage/ }).click();
  await shoot('policies');
  await ui.visit('Health');
  await tabs('Storage', 'Site-to-site', 'Bulletins', 'Counters', 'Audit');
  await ui.tab('Last day');
  await page.getByRole('figure').first().waitFor({ timeout: 180_000 });
  await shoot('last-day');

  await ui.visit('Flow');
  await ui.press('Group');
  await ui.field('Name').fill('New');
  await ui.finish('Add');
  await ui.element('New').dblclick();
  await page.getByText('This group is empty').waitFor();
  await shoot('empty');
  await page.keyboard.press('u');
  await ui.element('Triage').waitFor();
  await node.stop();
  await page.locator('.banner').waitFor();
  await shoot('disconnected');
});

test("a cluster's page is drawn", async ({ page, ui, cluster }) => {
  await cluster.open('name: Plant');
  await ui.visit('Cluster');
  await expect(page.getByText('Connected', { exact: true })).toHaveCount(2);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `../../target/console-screens/${colorScheme}-cluster.png` });
  }
});
