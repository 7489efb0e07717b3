import { importAsLaidOut } from './layout';
import { expect, test } from './screen';

test('the flow definition in FLOW appears as its author laid it out', async ({ ui }) => {
  expect(process.env.FLOW, 'set FLOW to a flow definition in JSON').toBeTruthy();
  await importAsLaidOut(ui, process.env.FLOW!);
});
