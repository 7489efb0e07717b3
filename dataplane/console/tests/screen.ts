/** The console as a user meets it. Every test fails on a script error, a breach of the policy, or a request elsewhere. */

import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { freePort, Node, PASSWORD } from './node';

export { expect };

export class Screen {
  /** The origins that the page may ask. */
  readonly origins: string[];

  constructor(
    readonly page: Page,
    readonly node: Node,
  ) {
    this.origins = [node.origin];
  }

  async open(flow: string, flags?: string[]): Promise<void> {
    await this.node.start(flow, flags);
    await this.page.goto(this.node.origin);
    await this.logIn('admin');
  }

  async logIn(user: string): Promise<void> {
    await this.page.getByLabel('Username').fill(user);
    await this.page.getByLabel('Password').fill(PASSWORD);
    await this.page.keyboard.press('Enter');
    await expect(this.page.getByLabel('Password')).toBeHidden();
  }

  /** The one on top. */
  get dialog(): Locator {
    return this.page.locator('dialog[open]').last();
  }

  /** A node by its name, or a connection such as `A to B`. */
  element(name: string): Locator {
    return this.page.locator('.react-flow__node, .react-flow__edge').and(this.page.getByLabel(name, { exact: true }));
  }

  tag(name: string): Locator {
    return this.element(name).locator('.tag');
  }

  field(label: string): Locator {
    return this.dialog.getByLabel(label, { exact: true });
  }

  /** Types over an expression as a person does. `fill` types before the editor has seen the selection. */
  async retype(label: string, text: string): Promise<void> {
    await this.field(label).press('Control+a');
    await this.page.keyboard.insertText(text);
  }

  async press(name: string, within: Locator | Page = this.page): Promise<void> {
    await within.getByRole('button', { name, exact: true }).last().click();
  }

  /** Presses a button of the dialog on top, and waits until that has closed. */
  async finish(name: string): Promise<void> {
    const dialog = await this.dialog.elementHandle();
    await this.press(name, this.dialog);
    await expect.poll(() => dialog?.evaluate((it) => it.isConnected && it.textContent)).toBe(false);
  }

  async tab(name: string): Promise<void> {
    await this.page.getByRole('tab', { name, exact: true }).last().click();
  }

  async visit(page: string): Promise<void> {
    await this.page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name: page }).click();
  }

  async choose(target: Locator, command: string): Promise<void> {
    await target.click({ button: 'right' });
    await this.pick(command);
  }

  async pick(command: string): Promise<void> {
    await this.page.getByRole('menuitem', { name: command, exact: true }).click();
  }

  async drag(from: Locator, to: { x: number; y: number }): Promise<void> {
    await from.hover();
    await this.page.mouse.down();
    await this.page.mouse.move(to.x, to.y, { steps: 5 });
    await this.page.mouse.up();
  }

  async middleOf(target: Locator): Promise<{ x: number; y: number }> {
    await expect(target).toBeVisible();
    const { x, y, width, height } = (await target.boundingBox())!;
    return { x: x + width / 2, y: y + height / 2 };
  }

  /** Gives the new group's id. */
  async import(file: string): Promise<string> {
    await this.press('Import a flow');
    await this.field('File').setInputFiles(file);
    await this.field('Name').fill('Imported');
    await this.finish('Import');
    const id = (await this.element('Imported').getAttribute('data-id'))!;
    await this.element('Imported').dblclick();
    await expect(this.page.getByRole('navigation', { name: 'Groups' })).toContainText('Imported');
    return id;
  }
}

export const test = base.extend<{ node: Node; ui: Screen }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  node: async ({}, use) => {
    const node = new Node(await freePort());
    await use(node);
    await node.remove();
  },
  ui: async ({ page, node }, use) => {
    const [ui, faults] = [new Screen(page, node), [] as string[]];
    const isOwn = (): boolean => page.url().startsWith(node.origin);
    page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
    page.on(
      'console',
      (line) =>
        isOwn() && line.type() === 'error' && !line.text().startsWith('Failed to load') && faults.push(line.text()),
    );
    page.on(
      'request',
      (request) => isOwn() && !ui.origins.includes(new URL(request.url()).origin) && faults.push(request.url()),
    );
    await use(ui);
    expect(faults).toEqual([]);
  },
});
