import { useState, type FormEvent, type ReactNode } from 'react';
import { needsLogin, PREFIX, request, send } from '../api/client';
import { cache, useFixed } from '../api/queries';
import { Labelled, useTask } from '../parts/controls';
import { Callout } from '../parts/states';
import logo from './logo.svg';

interface Configuration {
  authenticationConfiguration: { externalLoginRequired: boolean };
}

const CONFIGURATION = '/authentication/configuration';

/** `former` is whose login has ended, behind whom the page stays as it was. */
export function Login({ former }: { former?: string }): ReactNode {
  const hasProvider = useFixed<Configuration>(CONFIGURATION).data?.authenticationConfiguration.externalLoginRequired;
  const [[username, setUsername], [password, setPassword], task] = [useState(former ?? ''), useState(''), useTask()];
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    task.run(async () => {
      await request('POST', '/access/token', new URLSearchParams({ username, password }));
      if (former && former !== username) return location.reload();
      await cache.cancelQueries();
      await cache.invalidateQueries();
      needsLogin.set(false);
    });
  };
  return (
    <form className="login" onSubmit={submit}>
      <img src={logo} alt="" />
      <h1>{former ? 'Your login has ended' : 'Log in to Penstock'}</h1>
      {former && <p className="muted">Log in again to go on where you were.</p>}
      {hasProvider && (
        <>
          <a className="button primary" href={`${PREFIX}/oauth2/authorization/consumer`}>
            Log in with single sign-on
          </a>
          <p className="muted">or with a password</p>
        </>
      )}
      <Labelled label="Username">
        {(id) => (
          <input
            id={id}
            required
            autoFocus
            autoComplete="username"
            value={username}
            onChange={(event) => setUsername(event.target.value)}
          />
        )}
      </Labelled>
      <Labelled label="Password">
        {(id) => (
          <input
            id={id}
            required
            type="password"
            autoComplete="current-password"
            value={password}
            onChange={(event) => setPassword(event.target.value)}
          />
        )}
      </Labelled>
      {task.error && <Callout tone="bad">{task.error}</Callout>}
      <button className={hasProvider ? '' : 'primary'} disabled={task.isBusy}>
        Log in
      </button>
      <p className="help">
        A node shows its password at its first start. <code>penstock password</code> makes another.
      </p>
    </form>
  );
}

export async function logOut(): Promise<void> {
  const { authenticationConfiguration } = await send<Configuration>('GET', CONFIGURATION);
  await request('DELETE', '/access/logout');
  location.assign(authenticationConfiguration.externalLoginRequired ? `${PREFIX}/access/oidc/logout` : '/');
}
