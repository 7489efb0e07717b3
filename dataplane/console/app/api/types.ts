/** The parts of the API's replies that several screens read. */

export interface Point {
  x: number;
  y: number;
}

export interface Revision {
  version: number;
  lastModifier?: string | null;
}

export interface Permissions {
  canRead: boolean;
  canWrite: boolean;
}

export interface Bundle {
  group: string;
  artifact: string;
  version: string;
}

/** An element's kind is the segment of its path. */
export type Kind =
  | 'processors'
  | 'process-groups'
  | 'remote-process-groups'
  | 'input-ports'
  | 'output-ports'
  | 'funnels'
  | 'labels'
  | 'connections'
  | 'controller-services'
  | 'reporting-tasks';

export interface Descriptor {
  displayName: string;
  description?: string | null;
  defaultValue?: string | null;
  required: boolean;
  sensitive: boolean;
  dynamic: boolean;
  supportsEl: boolean;
  identifiesControllerService?: string;
  allowableValues?: { allowableValue: { displayName: string; value: string; description?: string } }[];
}

export interface Configuration {
  properties?: Record<string, string | null>;
  descriptors?: Record<string, Descriptor>;
  sensitiveDynamicPropertyNames?: string[];
}

export interface Named {
  id: string;
  name: string;
}

export interface Mention {
  id: string;
  component?: Named & { groupId?: string; state?: string };
}

export interface RemotePort extends Named {
  transmitting: boolean;
  connected: boolean;
  useCompression: boolean;
}

/** Each kind has some of these. */
export interface Component extends Configuration {
  name?: string;
  comments?: string;
  parentGroupId?: string;
  state?: string;
  type?: string;
  bundle?: Bundle;
  extensionMissing?: boolean;
  validationErrors?: string[];
  config?: Configuration & { schedulingStrategy: string };
  relationships?: { name: string; description: string; autoTerminate: boolean }[];
  referencingComponents?: Mention[];
  label?: string;
  source?: Named;
  destination?: Named;
  selectedRelationships?: string[];
  availableRelationships?: string[];
  executionEngine?: string;
  versionControlInformation?: VersionControl | null;
  targetUris?: string;
  transmitting?: boolean;
  contents?: { inputPorts: RemotePort[]; outputPorts: RemotePort[] };
}

export interface VersionControl {
  bucketId: string;
  flowId: string;
  version: string;
  state?: string;
  stateExplanation?: string;
}

/** It has no `component` for a user who may not view it. */
export interface Entity {
  id: string;
  revision: Revision;
  permissions: Permissions;
  operatePermissions: Permissions;
  component?: Component;
  position?: Point;
  dimensions?: { width: number; height: number };
  status?: { runStatus?: string };
  inputRequirement?: string | null;
  allowRemoteAccess?: boolean;
  parentGroupId?: string;
  parameterContext?: Mention | null;
  runningCount?: number;
  stoppedCount?: number;
  invalidCount?: number;
  disabledCount?: number;
}

export interface Connection extends Entity {
  sourceId: string;
  sourceGroupId: string;
  destinationId: string;
  destinationGroupId: string;
  bends: Point[];
}

export interface Breadcrumb {
  breadcrumb: Named;
  parentBreadcrumb?: Breadcrumb | null;
}

export type NodeList =
  'labels' | 'processGroups' | 'remoteProcessGroups' | 'processors' | 'inputPorts' | 'outputPorts' | 'funnels';

export interface Canvas {
  permissions: Permissions;
  processGroupFlow: {
    id: string;
    parentGroupId?: string | null;
    breadcrumb: Breadcrumb;
    flow: Record<NodeList, Entity[]> & { connections: Connection[] };
  };
}

export interface Bulletin {
  id: number;
  sourceId: string;
  groupId: string;
  timestampIso: string;
  bulletin?: { level: string; message: string; sourceName: string } | null;
}

export interface ComponentType {
  type: string;
  bundle: Bundle;
  description: string;
  restricted: boolean;
}

export interface Parameter {
  name: string;
  value?: string | null;
  description: string;
  sensitive: boolean;
  inherited: boolean;
  provided: boolean;
  referencingComponents: Mention[];
}

export interface ParameterContext {
  id: string;
  revision: Revision;
  permissions: Permissions;
  component?: {
    name: string;
    description?: string | null;
    parameters: { parameter: Parameter }[];
    inheritedParameterContexts: Mention[];
    boundProcessGroups: Mention[];
  };
}

export interface User {
  identity: string;
  logoutSupported: boolean;
  controllerPermissions: Permissions;
  parameterContextPermissions: Permissions;
  provenancePermissions: Permissions;
  tenantsPermissions: Permissions;
}
