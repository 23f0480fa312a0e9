import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RetryAnswer } from '../../admin/retry-answer.js';
import type { State } from '../../core/record.js';
import type { Failure } from './client.js';
import { fieldsOf, STATE_NAMES, textOf } from './words.js';

export function StateName({ state }: { state: State }): VNode {
  return (
    <span class="state" data-state={state}>
      {STATE_NAMES[state]}
    </span>
  );
}

/** Stored JSON on one line. */
export function Pairs({ value }: { value: unknown }): VNode {
  return (
    <span class="pairs">
      {fieldsOf(value).map(([name, text]) => (
        <span key={name}>
          {name && <bdi class="faint">{name} </bdi>}
          <bdi>{text}</bdi>{' '}
        </span>
      ))}
    </span>
  );
}

/** Stored JSON as a list of its fields. */
export function Fields({ value }: { value: unknown }): VNode {
  return (
    <dl class="fields">
      {fieldsOf(value).map(([name, text]) => (
        <div key={name}>
          <dt>{name || 'value'}</dt>
          <dd class="mono">{text}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Answer({ answer }: { answer: RetryAnswer }): VNode {
  return (
    <div class="answer">
      <p>{textOf(answer.text)}</p>
      <pre>{textOf(answer.body ?? '')}</pre>
    </div>
  );
}

export function ReasonField(props: { value: string; onInput(text: string): void }): VNode {
  return (
    <label>
      <span>
        Reason <span class="faint">required, and kept with your identity</span>
      </span>
      <textarea
        autofocus
        required
        rows={2}
        value={props.value}
        onInput={(event) => props.onInput(event.currentTarget.value)}
      />
    </label>
  );
}

/** Opens a record from a dialog. */
export function RecordLink(props: { id: string; onOpen(id: string): void }): VNode {
  return (
    <button type="button" class="mono" title={props.id} onClick={() => props.onOpen(props.id)}>
      {props.id.slice(0, 12)}
    </button>
  );
}

export function EmptyState(props: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="blank" role="status">
      <strong>{props.title}</strong>
      {props.children}
    </div>
  );
}

const FAILURES: Record<Failure['kind'], readonly [title: string, remedy?: string]> = {
  token: ['This link is not valid', 'Open the link that "semel console" printed last.'],
  stopped: [
    'The console does not answer',
    'If it has stopped, run "semel console" and open its new link.',
  ],
  credentials: [
    'Your AWS credentials are missing or have expired',
    'Sign in again, then try once more. If they came from environment variables, restart the console.',
  ],
  denied: ['AWS denied access', 'Use a role that has the operator grant for this store.'],
  unavailable: ['The store did not answer'],
  'not-found': ['No such operation', 'It may have expired, or be in another store.'],
  unreadable: ['This record cannot be read'],
  refused: ['The decision was refused'],
  'new-risk': ['The risk above is new'],
  invalid: ['Check what you entered'],
  'too-large': ['The result is too large'],
  foreign: ['The console refused this page'],
};

export function FailureNote(props: { failure: Failure; children?: ComponentChildren }): VNode {
  const [title, remedy] = FAILURES[props.failure.kind];
  return (
    <div class="note" data-tone="bad" role="alert">
      <strong>{title}</strong>
      <p>{textOf(props.failure.message)}</p>
      <p>{remedy}</p>
      {props.children}
    </div>
  );
}

interface ModalProps {
  readonly title: string;
  /** Escape does nothing while this is set. */
  readonly busy?: boolean;
  readonly children: ComponentChildren;
  onClose(): void;
}

export function Modal({ title, busy, children, onClose }: ModalProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing, unlike removal, gives the focus back to where it was.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={(event) => (busy ? event.preventDefault() : onClose())}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
    >
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}
