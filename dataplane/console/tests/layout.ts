import { readFileSync } from 'node:fs';
import { expect, type Screen } from './screen';

interface Placed {
  name?: string;
  position: { x: number; y: number };
}

const LISTS = ['processors', 'processGroups', 'inputPorts', 'outputPorts', 'funnels', 'labels'];

/** Imports a flow definition, and holds what is drawn in each of its groups against the positions in the file. */
export async function importAsLaidOut(ui: Screen, file: string): Promise<void> {
  const text = readFileSync(file, 'utf8');
  expect(text, 'a remote group could dial out').not.toMatch(/"targetUris?"/);
  await ui.open('name: Empty');
  await compare(ui, await ui.import(file), JSON.parse(text).flowContents);
  expect((await ui.node.api('GET /flow/status')).controllerStatus.runningCount).toBe(0);
}

async function compare(ui: Screen, id: string, group: Record<string, Placed[]>): Promise<void> {
  const { page, node } = ui;
  const wanted = LISTS.flatMap((list) => group[list] ?? []).map(({ position }) => position);
  await page.goto(`${node.origin}/#/flow/${id}`);
  await expect(page.locator(`.crumbs [aria-current][href$="${id}"]`)).toBeVisible();
  await expect(page.locator('.react-flow__node')).toHaveCount(wanted.length);
  await expect(page.locator('.react-flow__edge')).toHaveCount(group.connections?.length ?? 0);
  // Where each is on the screen, with the pan and the zoom taken off.
  const drawn = await page.locator('.react-flow__viewport').evaluate((viewport) => {
    const [origin, zoom] = [viewport.getBoundingClientRect(), new DOMMatrix(getComputedStyle(viewport).transform).a];
    const boxes = [...viewport.querySelectorAll('.react-flow__node')].map((it) => it.getBoundingClientRect());
    return boxes.map(({ x, y }) => ({ x: (x - origin.x) / zoom, y: (y - origin.y) / zoom }));
  });
  expect(wanted.filter(({ x, y }) => !drawn.some((it) => Math.hypot(it.x - x, it.y - y) < 1))).toEqual([]);
  const lines = (
    await page.locator('.connection .line').evaluateAll((all) => all.map((it) => it.getAttribute('d')))
  ).join();
  const round = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));
  for (const { x, y } of (group.connections ?? []).flatMap(
    (it) => (it as { bends?: Placed['position'][] }).bends ?? [],
  )) {
    expect(lines).toContain(`Q${round(x)},${round(y)} `);
  }
  await page.screenshot({ path: `../../target/console/flow-${id}.png` });
  for (const inner of (await node.canvas(id)).processGroups) {
    const isIt = ({ name, position }: Placed): boolean =>
      name === inner.component.name && round(position.x) === inner.position.x && round(position.y) === inner.position.y;
    await compare(ui, inner.id, group.processGroups.find(isIt) as unknown as Record<string, Placed[]>);
  }
}
