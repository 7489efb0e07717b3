import { test } from './cluster';
import { expect } from './screen';

const FLOW = `
processors:
  Make: { type: GenerateFlowFile, schedule: 1 hour, properties: { Custom Text: 'from #{node}' }, routes: { success: Tag } }
  Tag: { type: UpdateAttribute, properties: { filename: '#{node}.txt' }, routes: { success: Hold } }
  Hold: { type: LogAttribute, enabled: false }
`;

test("another node's FlowFiles are counted, read and replayed, and that node is offloaded and removed", async ({
  page,
  ui,
  cluster,
}) => {
  await cluster.open(FLOW);
  await expect(ui.tag('Tag to Hold')).toContainText('2 queued');
  await ui.tag('Tag to Hold').dblclick();
  await ui.dialog.getByRole('row', { name: 'second.txt' }).click();
  await ui.tab('Content');
  await expect(ui.field('Content')).toHaveText('from second');
  await page.keyboard.press('Escape');

  const address = new URL(cluster.second.origin).host;
  await page.goto(`${ui.node.origin}/#/provenance?EventType=ATTRIBUTES_MODIFIED`);
  await page.getByRole('row', { name: address }).click();
  await expect(ui.field('Event')).toContainText('second.txt');
  await ui.press('Replay');
  await ui.finish('Replay');
  await page.keyboard.press('Escape');
  const held = async (): Promise<number> =>
    (await cluster.second.api('GET /flow/process-groups/root/status?clusterNodeId=this')).processGroupStatus
      .aggregateSnapshot.flowFilesQueued;
  await expect.poll(held).toBe(2);

  await ui.visit('Cluster');
  const row = page.getByRole('row', { name: address });
  for (const [verb, outcome] of [
    ['Disconnect', 'Disconnected'],
    ['Connect', 'Connected'],
    ['Offload', 'Offloaded'],
  ]) {
    await ui.press(verb, row);
    await ui.finish(verb);
    await expect(row.getByText(outcome, { exact: true })).toBeVisible({ timeout: 60_000 });
  }
  await ui.press('Remove', row);
  await ui.finish('Remove');
  await expect(row).toBeHidden();
  await ui.visit('Flow');
  await expect(ui.tag('Tag to Hold')).toContainText('3 queued');
});
