import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from './screen';

const FLOW = `
name: Forms
parameter-contexts:
  Site: { parameters: { site: north, key: { sensitive: true, value: hunter2 } } }
parameter-context: Site
processors:
  Make: { type: GenerateFlowFile, schedule: 1 hour, properties: { colour: red }, routes: { success: Mark } }
  Mark: { type: UpdateAttribute, enabled: false, routes: { success: Hold } }
  Hold: { type: ConvertRecord, enabled: false, routes: { success: drop, failure: drop } }
`;

test('an expression is completed and tried on a queued FlowFile, and rules are made in their own editor', async ({
  page,
  ui,
  node,
}) => {
  await ui.open(FLOW);
  await expect(ui.tag('Make to Mark')).toContainText('1 queued');
  await ui.element('Mark').dblclick();
  await ui.press('Add property');
  await ui.field('Name').fill('shout');
  await ui.finish('Add');
  await ui.field('shout').fill('${nope()}');
  await expect(ui.dialog.locator('output.bad')).toBeVisible();
  await expect(ui.field('FlowFile to try')).toBeVisible();
  await ui.retype('shout', '#{site} #{key} ');
  for (const [typed, offered] of [
    ['${colo', 'colour'],
    [':toUpp', 'toUpper'],
  ]) {
    await page.keyboard.type(typed);
    await page.locator('.cm-completionLabel', { hasText: offered }).click();
  }
  await page.keyboard.type('}');
  await expect(ui.dialog.locator('output')).toHaveText('north ******** RED');
  await ui.retype('shout', '${colour:toUpper()}');

  await ui.tab('Rules');
  await ui.press('Add rule');
  await ui.field('Name').fill('Red & <urgent>');
  await ui.field('If').fill("${colour:equals('red')}");
  await ui.field('Set attribute').fill('urgent');
  await ui.field('To').fill('<yes>');
  await ui.finish('Save');
  expect((await node.processor('Mark')).component.config.annotationData).toContain(
    '<name>Red &amp; &lt;urgent&gt;</name>',
  );
  await ui.choose(ui.element('Mark'), 'Enable');
  await expect(ui.element('Mark')).toContainText('Stopped');
  await ui.choose(ui.element('Mark'), 'Start');
  await expect(ui.tag('Mark to Hold')).toContainText('1 queued');
  await ui.tag('Mark to Hold').dblclick();
  await ui.dialog.getByRole('row').last().click();
  await expect(ui.dialog).toContainText(/shoutRED.*urgent<yes>/);
});

test('services are picked by what they provide, and secrets are never shown', async ({ page, ui, node }) => {
  await ui.open(FLOW);
  await ui.element('Hold').dblclick();
  await ui.press('New Record Reader');
  await expect(page.locator('[role=option]', { hasText: 'JsonTreeReader' })).toBeVisible();
  await expect(page.locator('[role=option] strong', { hasText: 'JsonRecordSetWriter' })).toHaveCount(0);
  await page.locator('[role=option] strong', { hasText: 'JsonTreeReader' }).click();
  await ui.press('Enable Record Reader');
  await expect(ui.dialog).toContainText('Enabled');
  await expect(ui.field('Record Writer').locator('option')).toHaveText(['No service']);
  await ui.finish('Save');

  await ui.visit('Services');
  await expect(page.getByRole('row', { name: 'JsonTreeReader' })).toContainText('Hold');
  await ui.press('Add service');
  await page.locator('[role=option] strong', { hasText: 'StandardSSLContextService' }).click();
  await ui.field('Keystore Password').fill('swordfish');
  await ui.press('Apply');
  await expect(ui.field('Keystore Password')).toHaveAttribute('placeholder', /A secret is set/);
  await expect(ui.field('Keystore Password')).toHaveValue('');
  await ui.finish('Save');

  await ui.visit('Parameters');
  await expect(page.getByRole('row', { name: 'key' })).toContainText('********');
  await page.getByRole('row', { name: 'north' }).click();
  await ui.field('Value').fill('south');
  await ui.finish('Save');
  expect(await node.api('GET /penstock/flow')).toContain('south');
  expect(await page.content()).not.toMatch(/hunter2|swordfish/);
});

test('a form keeps edits to other settings, asks about the same one, and outlasts the node', async ({
  page,
  ui,
  node,
}) => {
  await ui.open(FLOW);
  await ui.element('Make').dblclick();
  await ui.field('Batch Size').fill('5');
  await node.change('Make', { config: { properties: { colour: 'blue', 'Batch Size': '7' } } });
  await ui.press('Save');
  await expect(ui.dialog).toContainText('set Batch Size to 7');
  await expect(ui.field('colour')).toHaveText('blue');
  await ui.press('Keep mine');
  await page.keyboard.press('Escape');
  await ui.finish('Cancel');

  await node.stop();
  await expect(page.locator('.banner')).toContainText('The node does not answer');
  await node.start();
  await expect(page.locator('.banner')).toBeHidden();
  node.givePassword('admin');
  await expect(page.getByText('Your login has ended')).toBeVisible();
  await ui.logIn('admin');
  await ui.finish('Save');
  expect((await node.processor('Make')).component.config.properties).toMatchObject({
    'Batch Size': '5',
    colour: 'blue',
  });
});

test('a group is configured, versioned, kept as a template and exported', async ({ page, ui, node }) => {
  execFileSync('git', ['init', '-q', 'registry'], { cwd: node.directory });
  await ui.open('name: Shelf\ngroups: { Part: { processors: { Log: { type: LogAttribute, enabled: false } } } }', [
    '--flow-registry',
    'registry',
  ]);
  const part = ui.element('Part');
  await ui.choose(part, 'Versions');
  await ui.press('Start version control');
  await ui.field('What changed').fill('First');
  await ui.finish('Commit');
  await expect(ui.dialog).toContainText('Up to date');
  await ui.finish('Close');

  await ui.choose(part, 'Configure');
  await ui.field('Execution engine').selectOption('STATELESS');
  await ui.field('Content storage').selectOption('IN_MEMORY');
  await ui.finish('Save');
  await expect(part).toContainText('Stateless');
  expect(await node.api('GET /penstock/flow')).toContain('content: memory');
  await ui.choose(part, 'Versions');
  await expect(ui.dialog).toContainText('stateless');
  await ui.press('Commit');
  await ui.finish('Commit');
  await ui.press('Change to this');
  await ui.finish('Change');
  await expect(ui.dialog).toContainText('Stale');
  await ui.finish('Close');
  await expect(part).not.toContainText('Stateless');

  await ui.choose(part, 'Export');
  const [download] = await Promise.all([page.waitForEvent('download'), ui.finish('Export')]);
  expect(JSON.parse(readFileSync(await download.path(), 'utf8')).flowContents.processors[0].name).toBe('Log');
  await ui.choose(part, 'Save as template');
  await ui.field('Name').fill('Spare');
  await ui.finish('Save');
  await ui.visit('Library');
  await ui.press('Add to the flow');
  await ui.finish('Add');
  await expect(ui.element('Spare')).toBeVisible();
  await ui.visit('Library');
  await ui.tab('Registry');
  await page.getByRole('row', { name: 'Part' }).click();
  await ui.press('Add to the flow', ui.dialog.getByRole('row').nth(1));
  await ui.press('Add');
  await expect(part.filter({ hasText: 'Stateless' })).toBeVisible();
});
