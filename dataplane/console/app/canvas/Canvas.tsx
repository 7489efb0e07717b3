import {
  MiniMap,
  ReactFlow,
  SelectionMode,
  ConnectionLineType,
  useReactFlow,
  type OnConnectEnd,
  type Viewport,
} from '@xyflow/react';
import { Menu, Minus, Plus, SquareDashed, Workflow } from 'lucide-react';
import {
  useCallback,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
} from 'react';
import { send } from '../api/client';
import { edit } from '../api/edits';
import type { Canvas as Contents, Point } from '../api/types';
import { useKeys } from '../parts/keys';
import { openMenu, type Offer } from '../parts/menu';
import { attempt } from '../parts/notices';
import { Empty } from '../parts/states';
import { addCommands, addProcessor } from './adding';
import { AddBar, SelectionBar, TopBar, ZoomBar } from './bars';
import { canvasCommands, elementCommands, historyCommand, selectionOf } from './commands';
import { connect } from './connecting';
import { ConnectionEdge } from './ConnectionEdge';
import { useElements } from './elements';
import { isSame, type Element, type FlowEdge, type FlowNode, type Graph } from './graph';
import type { Layout } from './layout';
import { ElementNode, LabelNode } from './nodes';
import { SceneContext, selectionPath, type Scene } from './scene';

interface Props {
  contents: Contents;
  graph: Graph;
  unsaved: Layout;
  query: URLSearchParams;
}

const NODE_TYPES = { element: ElementNode, label: LabelNode };
const EDGE_TYPES = { connection: ConnectionEdge };
const FIT = { maxZoom: 1, padding: { top: '76px', bottom: '64px', x: '48px' } } as const;
const GRID: [number, number] = [8, 8];
const ADDING_KEYS = ['Shift', 'Control', 'Meta'];

/** Where the user last looked, by group. */
const viewports = new Map<string, Viewport>();

export function Canvas({ contents, graph, unsaved, query }: Props): ReactNode {
  const [view, frame] = [useReactFlow<FlowNode, FlowEdge>(), useRef<HTMLDivElement>(null)];
  const group = contents.processGroupFlow;
  const showSelected = useCallback((ids: string[]) => show(view, frame.current, latest.current, ids), [view, frame]);
  const { nodes, edges, onNodesChange, onEdgesChange, select, restore } = useElements(graph, showSelected);
  const scene: Scene = {
    nodes,
    edges,
    group,
    select,
    canWrite: contents.permissions.canWrite,
    spot: () => view.screenToFlowPosition(middleOf(frame.current)),
    fit: () => void setTimeout(() => void view.fitView(FIT), 50),
    saveLayout: (label, { positions, bends }) => {
      const body = { positions: { ...unsaved.positions, ...positions }, bends: { ...unsaved.bends, ...bends } };
      return edit(label, () => send('POST', selectionPath(scene, 'move'), body));
    },
  };
  const latest = useRef(scene);
  useLayoutEffect(
    () => void (latest.current = { ...scene, nodes: nodes.length === graph.nodes.length ? nodes : graph.nodes }),
  );
  const getScene = useCallback(() => latest.current, []);
  const handlers = useMemo(() => handlersFor(view, getScene, restore), [view, getScene, restore]);
  const topBar = useMemo(() => <TopBar group={group} />, [group]);
  const start = useRef({ viewport: viewports.get(group.id), isEmpty: !graph.nodes.length }).current;
  useEffect(() => void (query.has('select') && select(query.getAll('select'))), [query, select]);

  useKeys((): Offer[] => {
    const chosen = selectionOf(scene);
    const sections = elementCommands(scene, chosen);
    return [
      ...sections.flat(),
      ...canvasCommands(scene).flat(),
      scene.canWrite && addCommands(scene)[0],
      historyCommand('undo'),
      historyCommand('redo'),
      { ...historyCommand('redo'), keys: 'Ctrl+Y' },
      {
        label: 'Menu',
        icon: Menu,
        keys: 'M',
        run: () => openMenu(middleOf(frame.current), chosen.length ? sections : canvasCommands(scene)),
      },
      { label: 'Select nothing', icon: SquareDashed, keys: 'Escape', run: () => select([]) },
      { label: 'Zoom in', icon: Plus, keys: '+', run: () => view.zoomIn() },
      { label: 'Zoom out', icon: Minus, keys: '-', run: () => view.zoomOut() },
    ];
  });

  return (
    <SceneContext value={getScene}>
      {topBar}
      <div className="canvas" ref={frame}>
        <ReactFlow<FlowNode, FlowEdge>
          {...handlers}
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={onNodesChange}
          onEdgesChange={onEdgesChange}
          defaultViewport={start.viewport}
          fitView={!start.viewport && !start.isEmpty && !query.has('select')}
          fitViewOptions={FIT}
          minZoom={0.03}
          maxZoom={1.5}
          snapToGrid
          snapGrid={GRID}
          deleteKeyCode={null}
          panActivationKeyCode={null}
          multiSelectionKeyCode={ADDING_KEYS}
          selectionMode={SelectionMode.Partial}
          connectionLineType={ConnectionLineType.Straight}
          connectOnClick={false}
          zoomOnDoubleClick={false}
          elevateNodesOnSelect={false}
          onlyRenderVisibleElements={nodes.length > 100}
        >
          {nodes.length > 12 && <MiniMap pannable zoomable />}
        </ReactFlow>
        {scene.canWrite && <AddBar scene={scene} />}
        <SelectionBar scene={scene} />
        <ZoomBar />
        {!nodes.length && (
          <Empty icon={Workflow} title="This group is empty">
            {scene.canWrite && (
              <p>
                Press <kbd>A</kbd> or double-click to add a processor. You can also import a flow from NiFi.
              </p>
            )}
          </Empty>
        )}
      </div>
    </SceneContext>
  );
}

type View = ReturnType<typeof useReactFlow<FlowNode, FlowEdge>>;
type Handlers = Parameters<typeof ReactFlow<FlowNode, FlowEdge>>[0];

/** They never change, since React Flow would otherwise draw every element again. */
function handlersFor(view: View, scene: () => Scene, restore: () => void): Handlers {
  const saveMoves = (): void =>
    attempt(
      storeMoves(scene(), view.getNodes()).catch((error: unknown) => {
        restore();
        throw error;
      }),
    );
  const openElement = (_: unknown, { id }: { id: string }): void => {
    const element = elementOf(scene(), id);
    const commands = elementCommands(scene(), element ? [element] : [])
      .flat()
      .filter((it) => !!it);
    attempt((commands.find((it) => it.keys === 'Q') ?? commands.find((it) => it.keys === 'Enter'))?.run());
  };
  const menuFor = (event: MouseEvent, target?: { id: string }): void => {
    event.preventDefault();
    const [chosen, element] = [selectionOf(scene()), elementOf(scene(), target?.id)];
    const isOther = element && !chosen.some((it) => it.entity.id === element.entity.id);
    if (isOther) scene().select([element.entity.id]);
    openMenu(pointOf(event), elementCommands(scene(), isOther ? [element] : chosen));
  };
  // A connection may be dropped anywhere on its destination, or on the canvas to make one.
  const onConnectEnd: OnConnectEnd = (event, { fromNode }) => {
    const point = pointOf('changedTouches' in event ? (event.changedTouches[0] ?? { clientX: 0, clientY: 0 }) : event);
    const under = document.elementFromPoint(point.x, point.y);
    const [source, target] = [fromNode?.id, under?.closest('.react-flow__node-element')?.getAttribute('data-id')].map(
      (id) => elementOf(scene(), id),
    );
    if (
      !source ||
      !under?.closest('.react-flow') ||
      under.closest('.outlet')?.getAttribute('data-nodeid') === fromNode?.id
    )
      return;
    if (target) attempt(connect(scene(), source, target));
    else addProcessor(scene(), view.screenToFlowPosition(point), source);
  };
  let nudging: number | undefined;
  return {
    onConnectEnd,
    onNodeDragStop: saveMoves,
    onNodeDoubleClick: openElement,
    onEdgeDoubleClick: openElement,
    onNodeContextMenu: menuFor,
    onEdgeContextMenu: menuFor,
    onSelectionContextMenu: (event) => menuFor(event),
    onMoveEnd: (_, viewport) => viewports.set(scene().group.id, viewport),
    onPaneContextMenu: (event) => {
      event.preventDefault();
      const at = view.screenToFlowPosition(pointOf(event));
      openMenu(pointOf(event), [scene().canWrite ? addCommands(scene(), at) : [], ...canvasCommands(scene(), at)]);
    },
    onDoubleClick: (event) => {
      const isBare = event.target instanceof HTMLElement && event.target.matches('.react-flow__pane');
      if (isBare && scene().canWrite) addProcessor(scene(), view.screenToFlowPosition(pointOf(event)));
    },
    onKeyUp: (event: KeyboardEvent) => {
      const focused = elementOf(scene(), document.activeElement?.getAttribute('data-id'));
      if (event.key === 'Tab' && focused) scene().select([focused.entity.id]);
      if (!event.key.startsWith('Arrow')) return;
      clearTimeout(nudging);
      nudging = setTimeout(saveMoves, 400);
    },
  };
}

/** The bends of a connection go along if both its ends move. */
async function storeMoves(scene: Scene, nodes: FlowNode[]): Promise<void> {
  const moved = new Map(nodes.filter((node) => !isSame(node.position, node.data.home)).map((node) => [node.id, node]));
  if (!moved.size) return;
  const bends = scene.edges.flatMap(({ id, source, target, data }) => {
    const node = moved.has(target) && data.bends.length ? moved.get(source) : undefined;
    const shift = ({ position, data: { home } }: FlowNode): Point[] =>
      data.bends.map(({ x, y }) => ({ x: x + position.x - home.x, y: y + position.y - home.y }));
    return node ? [[id, shift(node)] as const] : [];
  });
  const positions = Object.fromEntries([...moved].map(([id, node]) => [id, node.position]));
  await scene.saveLayout('Move', { positions, bends: Object.fromEntries(bends) });
}

/** Brings what was selected for the user into sight, unless some of it is, and gives it the keyboard. */
function show(view: View, frame: HTMLElement | null, scene: Scene, ids: string[]): void {
  const ends = scene.edges.filter((edge) => ids.includes(edge.id)).flatMap((edge) => [edge.source, edge.target]);
  const [box, nodes] = [
    frame?.getBoundingClientRect(),
    scene.nodes.filter((node) => ids.includes(node.id) || ends.includes(node.id)),
  ];
  const isInSight = ({ position, width, height }: FlowNode): boolean => {
    const { x, y } = view.flowToScreenPosition({ x: position.x + width / 2, y: position.y + height / 2 });
    return !!box && x > box.left && x < box.right && y > box.top && y < box.bottom - 80 && view.getZoom() > 0.36;
  };
  const focus = (): void => {
    const element = frame?.querySelector<HTMLElement>(`[data-id="${CSS.escape(ids[0] ?? '')}"]`);
    if (!document.querySelector('dialog[open]')) element?.focus({ preventScroll: true });
  };
  if (nodes.length && nodes.length < 3 && !nodes.some(isInSight)) void view.fitView({ ...FIT, nodes }).then(focus);
  else setTimeout(focus, 50);
}

function elementOf({ nodes, edges }: Scene, id: string | null | undefined): Element | undefined {
  const edge = edges.find((it) => it.id === id);
  return edge ? { kind: 'connections', entity: edge.data.entity } : nodes.find((it) => it.id === id)?.data;
}

const pointOf = (event: { clientX: number; clientY: number }): Point => ({ x: event.clientX, y: event.clientY });

function middleOf(frame: HTMLElement | null): Point {
  const { x = 0, y = 0, width = 0, height = 0 } = frame?.getBoundingClientRect() ?? {};
  return { x: x + width / 2, y: y + height / 4 };
}
