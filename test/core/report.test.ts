import { expect, it } from 'vitest';
import { correctedReport } from '../../src/core/report.js';
import { claimed, stepPolicy, WINDOW, withOpenStep } from './support.js';

const completed = { kind: 'completed', outcome: { resultJson: '1' } };
const retryable = { kind: 'retryable', reason: 'RetryableError' };
const running = () => claimed(true, { steps: [stepPolicy('mail', true), stepPolicy('charge')] });

it('a report stands if Semel saw nothing against it', () => {
  expect(correctedReport(running(), completed, {})).toMatchObject(completed);
  expect(correctedReport(running(), retryable, {})).toMatchObject(retryable);
});

it.each([
  ['commit', 'the handler went on after its commit had failed'],
  ['step', 'the handler went on after its step could not start'],
  ['unawaited', 'the handler returned without awaiting a step, which then failed'],
])('a result is not stored if a %s was not carried out', (notCarriedOut, reason) => {
  expect(correctedReport(running(), completed, { notCarriedOut })).toEqual({
    kind: 'unknown',
    reason,
    skippedSteps: [],
  });
  expect(correctedReport(running(), retryable, { notCarriedOut })).toMatchObject(retryable);
});

it('"nothing happened" is overruled by an untraced step whose outcome is unknown', () => {
  const kindWith = (record, unknownSteps) =>
    correctedReport(record, retryable, { unknownSteps }).kind;
  expect(kindWith(running(), ['charge', 'mail'])).toBe('unknown');
  expect(kindWith(running(), ['charge'])).toBe('retryable');
  expect(kindWith(claimed(), ['charge'])).toBe('retryable');
});

it('a failure carries the errors of its steps', () => {
  const stepErrors = { thrown: ['charge'], caught: [] };
  expect(correctedReport(running(), retryable, { stepErrors })).toMatchObject({
    ...retryable,
    stepErrors,
  });
});

it('a result names the untraced steps whose outcome is unknown', () => {
  const report = correctedReport(running(), completed, { unknownSteps: ['charge', 'mail'] });
  expect(report.doubtedSteps).toEqual(['mail']);
});

it('an open step counts as skipped only if the handler came to its end without trying it', () => {
  const open = withOpenStep(running(), 'charge', WINDOW);
  const skipped = (report, seen) => correctedReport(open, report, seen).skippedSteps;
  const committing = { askedToCommit: true };
  expect(skipped(completed, {})).toEqual(['charge']);
  expect(skipped(retryable, committing)).toEqual(['charge']);
  expect(skipped(completed, { ...committing, notCarriedOut: 'commit' })).toEqual(['charge']);

  expect(skipped(retryable, {})).toEqual([]);
  expect(skipped(completed, { notCarriedOut: 'step' })).toEqual([]);
  expect(skipped(completed, { unknownSteps: ['charge'] })).toEqual([]);
  expect(skipped(completed, { stepErrors: { thrown: [], caught: ['charge'] } })).toEqual([]);
  expect(skipped(completed, { stepErrors: { thrown: ['charge'], caught: [] } })).toEqual([]);
});
