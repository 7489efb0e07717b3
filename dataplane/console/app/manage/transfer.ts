/** Groups in and out, as files and as templates. */

import { get, saveAs, send, url } from '../api/client';
import { edit } from '../api/edits';
import type { Entity, Named, Point } from '../api/types';
import { ask, NAME } from '../parts/ask';
import { notify } from '../parts/notices';

export interface Templates {
  templates: { template: Named & { description?: string | null } }[];
}

export function importFlow(group: string, { x, y }: Point, then: (entity: Entity) => void): void {
  ask<{ file: File; name: string }>({
    title: 'Import a flow',
    text: "Penstock's YAML, or a flow definition, template or flow file from NiFi or MiNiFi. It arrives as a group, with everything stopped.",
    fields: [
      { name: 'file', label: 'File', type: 'file', isRequired: true },
      { name: 'name', label: 'Name', placeholder: 'The one in the file' },
    ],
    verb: 'Import',
    submit: async ({ file, name }) => {
      if (file.size > 64 << 20) throw new Error('A flow may have at most 64 MB.');
      const form = new FormData();
      Object.entries({ file, groupName: name, positionX: String(x), positionY: String(y) }).forEach(([key, value]) =>
        form.set(key, value),
      );
      then(await edit('Import', () => send<Entity>('POST', url`/process-groups/${group}/process-groups/upload`, form)));
    },
  });
}

export function exportGroup(id: string, name: string): void {
  const paths = {
    services: url`/process-groups/${id}/download?includeReferencedServices=true`,
    alone: url`/process-groups/${id}/download`,
    yaml: '/penstock/flow',
  };
  ask<{ form: keyof typeof paths }>({
    title: `Export ${name}`,
    text: 'Secrets are left out.',
    fields: [
      {
        name: 'form',
        label: 'As',
        choices: [
          ['services', 'A flow definition, with the services that it uses'],
          ['alone', 'A flow definition, without outside services'],
          ['yaml', "The node's whole flow, as YAML"],
        ],
      },
    ],
    verb: 'Export',
    submit: ({ form }) => saveAs(paths[form], form === 'yaml' ? 'flow.yaml' : `${name}.json`),
  });
}

export function saveTemplate(id: string, name: string): void {
  ask({
    title: 'Save as template',
    text: 'It is kept with the node, without secrets, to be placed again.',
    fields: [
      { ...NAME, initial: name },
      { name: 'description', label: 'Description' },
    ],
    verb: 'Save',
    submit: (body) =>
      send('POST', url`/process-groups/${id}/templates`, body).then(() => notify('The template is in the library')),
  });
}

export function instantiate(group: string, templateId: string, { x, y }: Point): Promise<Entity> {
  return edit('Add template', () =>
    send<Entity>('POST', url`/process-groups/${group}/template-instance`, { templateId, originX: x, originY: y }),
  );
}

export async function placeTemplate(group: string, at: Point, then: (entity: Entity) => void): Promise<void> {
  const choices = (await get<Templates>('/flow/templates')).templates.map(
    ({ template }) => [template.id, template.name] as const,
  );
  if (!choices.length) throw new Error("There are no templates. Save a group as one from the group's menu.");
  ask<{ id: string }>({
    title: 'Add a template',
    fields: [{ name: 'id', label: 'Template', choices }],
    verb: 'Add',
    submit: ({ id }) => instantiate(group, id, at).then(then),
  });
}
