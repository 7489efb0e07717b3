import { importAsLaidOut } from './layout';
import { freePort } from './node';
import { expect, test, type Screen } from './screen';

const CHAIN = `
name: Chain
processors:
  Make: { type: GenerateFlowFile, schedule: 1 hour, properties: { Batch Size: 3 }, routes: { success: Mark } }
  Mark: { type: UpdateAttribute, routes: { success: { to: Hold, back-pressure: 3 } } }
  Hold: { type: LogAttribute, enabled: false, routes: { success: drop } }
`;

async function add(ui: Screen, words: string, y: number): Promise<void> {
  await ui.page.mouse.dblclick(700, y);
  await ui.page.getByRole('combobox', { name: 'Search processors' }).fill(words);
  await ui.page.locator('[role=option]').first().waitFor();
  await ui.page.keyboard.press('Enter');
  await expect(ui.dialog).toBeHidden();
}

test('a flow is built from an empty canvas, and its data is found in provenance and replayed', async ({
  page,
  ui,
  request,
}) => {
  await ui.open('name: Empty');
  await expect(page.getByText('This group is empty')).toBeVisible();
  await add(ui, 'listenhttp', 200);
  await add(ui, 'replace text', 460);
  await add(ui, 'logattr', 720);
  await expect(ui.element('ListenHTTP')).toContainText('Invalid');
  for (const [from, to] of [
    ['ListenHTTP', 'ReplaceText'],
    ['ReplaceText', 'LogAttribute'],
  ]) {
    await ui.drag(ui.element(from).locator('.outlet'), await ui.middleOf(ui.element(to)));
    if (from === 'ReplaceText') await ui.finish('Connect');
    await expect(ui.tag(`${from} to ${to}`)).toContainText('success');
  }

  const port = await freePort();
  await ui.element('ListenHTTP').dblclick();
  await ui.field('Listening Port').fill(String(port));
  await ui.finish('Save');
  await ui.element('ReplaceText').dblclick();
  await ui.field('Search Value').fill('closed');
  await ui.field('Replacement Value').fill('open');
  await ui.tab('Relationships');
  await ui.field('Drop failure').check();
  await ui.finish('Save');
  await ui.press('Start all');
  await expect(ui.element('ReplaceText')).toContainText('Running');

  const post = () =>
    request.post(`http://127.0.0.1:${port}/contentListener`, {
      data: 'valve closed',
      headers: { filename: 'valve.txt' },
    });
  await expect(async () => expect((await post()).status()).toBe(200)).toPass();
  await expect(ui.tag('ReplaceText to LogAttribute')).toContainText('1 queued');

  await ui.visit('Provenance');
  await page.getByLabel('Filename').fill('valve*');
  await page.getByLabel('Event type').selectOption('CONTENT_MODIFIED');
  await ui.press('Search', page.getByRole('search'));
  await expect(page.getByText('1 event', { exact: true })).toBeVisible();
  await page.getByRole('row').filter({ hasText: 'ReplaceText' }).click();
  await expect(ui.element('RECEIVE at ListenHTTP')).toBeVisible();
  await ui.tab('Content changes');
  await expect(ui.dialog.locator('del')).toHaveText('-valve closed');
  await expect(ui.dialog.locator('ins')).toHaveText('+valve open');
  await ui.press('Replay');
  await ui.finish('Replay');
  await expect(ui.dialog.getByLabel(/^REPLAY at/)).toBeVisible();
  await ui.finish('Close');

  await ui.visit('Flow');
  await expect(ui.tag('ReplaceText to LogAttribute')).toContainText('2 queued');
  await ui.tag('ReplaceText to LogAttribute').dblclick();
  await ui.dialog.getByRole('row').last().click();
  await expect(ui.dialog).toContainText('flowfile.replay');
  await ui.tab('Content');
  await expect(ui.field('Content')).toHaveText('valve open');
  await ui.press('Empty queue');
  await ui.finish('Empty');
  await expect(ui.dialog).toContainText('No FlowFile is waiting');
});

test('an imported flow appears as its author laid it out', ({ ui }) => importAsLaidOut(ui, 'tests/laid-out.json'));

test('moving, copying, grouping and deleting are each one change, which can be undone', async ({ page, ui, node }) => {
  await ui.open(CHAIN);
  await expect(ui.tag('Mark to Hold')).toContainText('3 · back pressure');
  const [make, mark, hold] = await Promise.all(['Make', 'Mark', 'Hold'].map((name) => ui.middleOf(ui.element(name))));
  expect([make.y < mark.y, mark.y < hold.y]).toEqual([true, true]);

  await ui.drag(ui.element('Make'), { x: make.x - 300, y: make.y });
  await expect.poll(async () => (await node.processor('Make')).position.x).toBeLessThan(-100);
  expect((await node.processor('Hold')).position.y).toBeGreaterThan(300);
  expect(await ui.middleOf(ui.element('Hold'))).toEqual(hold);

  await ui.element('Mark').click();
  await page.keyboard.press('Control+g');
  await ui.field('Name').fill('Middle');
  await ui.finish('Group');
  await expect(ui.element('Middle')).toContainText('3 running');
  await ui.element('Middle').dblclick();
  await expect(ui.tag('Mark to To Hold').or(ui.tag('From Make to Mark'))).toHaveCount(2);
  await page.keyboard.press('u');
  await expect(ui.tag('To Hold to Hold')).toContainText('3');
  await page.keyboard.press('Control+z');
  await expect(page.getByRole('alert')).toContainText('3');
  expect((await node.api('GET /flow/status')).controllerStatus.flowFilesQueued).toBe(3);

  await ui.element('Make').click();
  await ui.element('Middle').click({ modifiers: ['Shift'] });
  await page.keyboard.press('Control+c');
  await page.keyboard.press('Control+v');
  await expect(ui.element('Make to From Make')).toHaveCount(2);
  await expect(page.locator('.selected').filter({ hasText: 'Stopped' }).filter({ hasText: 'Make' })).toBeVisible();
  await page.keyboard.press('Delete');
  await ui.finish('Delete');
  for (const [keys, copies] of [
    ['Escape', 1],
    ['Control+z', 2],
    ['Control+z', 1],
    ['Control+Shift+z', 2],
  ] as const) {
    await page.keyboard.press(keys);
    await expect(ui.element('Middle')).toHaveCount(copies);
  }

  await node.change('Hold', { name: 'Theirs' });
  await expect(ui.element('Theirs')).toBeVisible();
  await page.keyboard.press('Control+z');
  await expect(page.getByRole('alert').last()).toContainText('Someone else has changed the flow');
  await ui.choose(ui.element('Theirs'), 'Delete');
  await ui.press('Delete', ui.dialog);
  await expect(ui.dialog.getByRole('alert')).toContainText('3');
  expect(await node.processor('Theirs')).toBeDefined();
});

test('the keyboard alone finds, stops, runs, moves, adds and connects', async ({ page, ui, node }) => {
  await ui.open(CHAIN.replace('back-pressure: 3', 'back-pressure: 100'));
  await expect(ui.tag('Mark to Hold')).toContainText('3 queued');
  await page.keyboard.press('Control+k');
  await page.keyboard.type('generate');
  await expect(page.locator('[role=option]')).toHaveCount(1);
  await page.keyboard.press('Enter');
  await expect(ui.element('Make')).toHaveClass(/selected/);
  await page.keyboard.press('x');
  await expect(ui.element('Make')).toContainText('Stopped');
  await page.keyboard.press('o');
  await expect(ui.tag('Mark to Hold')).toContainText('6 queued');
  await expect(ui.element('Mark')).toContainText('Running');

  await ui.element('Make').focus();
  await page.keyboard.press('Shift+ArrowUp');
  await expect.poll(async () => (await node.processor('Make')).position.y).toBeLessThan(0);
  await page.keyboard.press('c');
  await ui.field('To').selectOption({ label: 'Hold' });
  await ui.dialog.getByRole('button', { name: 'Connect' }).press('Enter');
  await expect(ui.element('Make to Hold')).toBeAttached();
  await page.keyboard.press('a');
  await page.keyboard.type('putfile');
  await expect(page.locator('[role=option]').first()).toContainText('PutFile');
  await page.keyboard.press('Enter');
  await expect(ui.element('PutFile')).toHaveClass(/selected/);
  await page.keyboard.press('Enter');
  await expect(ui.dialog).toContainText('Directory');
});
