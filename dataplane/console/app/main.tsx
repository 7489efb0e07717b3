import '@xyflow/react/dist/base.css';
import './styles/theme.css';
import './styles/controls.css';
import './styles/dialogs.css';
import './styles/pages.css';
import './styles/canvas.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { cache } from './api/queries';
import { App } from './shell/App';

createRoot(document.getElementById('root') ?? document.body).render(
  <QueryClientProvider client={cache}>
    <App />
  </QueryClientProvider>,
);
