import { useViewportStore } from '@xyflow/react';

/** From so far that small text cannot be read, elements show only their names and states. */
export function useIsFar(): boolean {
  return useViewportStore((view) => view.transform[2] < 0.36);
}
