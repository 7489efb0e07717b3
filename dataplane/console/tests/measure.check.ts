/** Prints how smooth a canvas of 500 running processors is. It judges nothing by time. */

import { expect, test } from './screen';

const [CHAINS, LENGTH, FRAMES] = [25, 20, 100];

function largeFlow(): string {
  const processors = Array.from({ length: CHAINS * LENGTH }, (_, at) => {
    const step = at % LENGTH;
    const kind = step
      ? { type: 'UpdateAttribute', properties: { step } }
      : { type: 'GenerateFlowFile', schedule: '2 sec' };
    return [`P${at}`, { ...kind, routes: { success: step < LENGTH - 1 ? `P${at + 1}` : 'drop' } }];
  });
  return `name: Large\nprocessors: ${JSON.stringify(Object.fromEntries(processors))}`;
}

test('500 processors', async ({ page, ui, node }) => {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busyMs = async (): Promise<number> =>
    1000 * (await session.send('Performance.getMetrics')).metrics.find((it) => it.name === 'TaskDuration')!.value;
  const timed = async (what: string, work: () => Promise<unknown>): Promise<void> => {
    const began = Date.now();
    await work();
    console.log(`${what}: ${Date.now() - began} ms`);
  };
  // The mouse moves once a frame, from inside the page, so that the test's own round trips are not measured.
  const frames = async (what: string, from: { x: number; y: number }, isHeld = true): Promise<void> => {
    await page.mouse.move(from.x, from.y);
    if (isHeld) await page.mouse.down();
    const before = await busyMs();
    const gaps = await page.evaluate(
      async ({ x, y, isHeld, FRAMES }) => {
        const times: number[] = [];
        for (let step = 0; step < FRAMES; step++) {
          times.push(await new Promise<number>(requestAnimationFrame));
          const at = {
            clientX: x + 200 * Math.sin(step / 24),
            clientY: y + 120 * Math.sin(step / 12),
            bubbles: true,
            view: window,
            buttons: 1,
          };
          const events = [
            new PointerEvent('pointermove', { ...at, pointerId: 1, isPrimary: true }),
            new MouseEvent('mousemove', at),
          ];
          if (isHeld) events.forEach((event) => document.querySelector('.react-flow__pane')?.dispatchEvent(event));
        }
        return times
          .slice(1)
          .map((time, at) => time - times[at])
          .sort((left, right) => left - right);
      },
      { ...from, isHeld, FRAMES },
    );
    const cost = ((await busyMs()) - before) / FRAMES;
    if (isHeld) await page.mouse.up();
    const rate = (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap);
    const drawn = await page.locator('.react-flow__node').count();
    console.log(
      `${what}, ${drawn} in view: ${rate.toFixed(0)} frames/s, p95 ${gaps[Math.floor(gaps.length * 0.95)].toFixed(0)} ms, main thread ${cost.toFixed(1)} ms of CPU a frame`,
    );
  };
  const pan = async (what: string): Promise<void> => {
    const [viewport, box] = [
      page.locator('.react-flow__viewport'),
      await page.evaluate(() => {
        const xs = Array.from({ length: 600 }, (_, at) => 500 + at);
        return { x: xs.find((x) => document.elementFromPoint(x, 400)?.matches('.react-flow__pane')) ?? 0, y: 400 };
      }),
    ];
    const before = await viewport.getAttribute('style');
    await frames(what, box);
    expect(await viewport.getAttribute('style')).not.toBe(before);
  };
  await ui.open(largeFlow());
  await expect(page.locator('.react-flow__node')).toHaveCount(CHAINS * LENGTH);
  await timed('Load and lay out', () => page.reload().then(() => ui.element('P499').waitFor()));
  await page.screenshot({ path: '../../target/console/large.png' });
  await frames('At rest', { x: 100, y: 400 }, false);
  await pan('Pan');

  await page.goto(`${node.origin}/#/flow/root?select=${(await node.processor('P250')).id}`);
  await expect(ui.element('P250')).toHaveClass(/selected/);
  for (let step = 0; step < 4; step++) await page.keyboard.press('-');
  await page.waitForTimeout(500);
  await pan('Pan');
  await frames('Drag', await ui.middleOf(ui.element('P250')));
  await expect(page.getByRole('button', { name: 'Undo: Move' })).toBeVisible();
  await page.waitForTimeout(3000);
  await timed('Stop one', () => page.keyboard.press('x').then(() => ui.element('P250').getByText('Stopped').waitFor()));
});
