import 'reflect-metadata';
import { transformSync } from 'esbuild';
import { eventKey, idempotent } from 'semel';
import { describe, expect, it } from 'vitest';
import { busEvent } from '../batch/sqs/samples.js';
import { middies, setUp } from '../batch/sqs/support.js';

describe.each([false, true])('with experimentalDecorators: %s', (experimentalDecorators) => {
  /** The class `name` of a program in which `@once` is the decorator. Each call is another bundle. */
  function load(source: string, name: string, operation, options = {}) {
    const { code } = transformSync(source, {
      loader: 'ts',
      target: 'es2022',
      tsconfigRaw: { compilerOptions: { experimentalDecorators } },
    });
    const once = idempotent(operation, { scope: 'shop', key: ({ id }) => id, ...options });
    return new Function('once', `'use strict'; ${code}; return ${name}`)(once);
  }

  /** A class with these members. `runs` counts the effects. */
  function service(members: string, options = {}, operationOptions = {}) {
    const { operation, harness } = setUp(operationOptions);
    const source = `class Service { tenant = 'a'; runs = 0; ${members} }`;
    const Service = load(source, 'Service', operation, options);
    return { Service, instance: new Service(), harness };
  }
  const order = { id: 'order-1', amount: 5 };
  const PAY = '@once async pay(order, ...rest) { return ++this.runs; }';
  const mismatch = { code: 'SEMEL_PAYLOAD_MISMATCH' };

  it("runs a handler once, with its this, and the attempt on Lambda's context", async () => {
    const { instance, harness } = service(
      '@once async handler(order, context) { return [++this.runs, context.attempt.number, context.functionName]; }',
    );
    const handler = instance.handler.bind(instance);
    const calls = [
      () => handler(order, harness.context()),
      () => handler(order, harness.context(), () => {}),
      ...middies.map(
        ([, middy]) =>
          () =>
            middy(handler)(order, harness.context()),
      ),
    ];
    for (const call of calls) expect(await call()).toEqual([1, 1, 'test']);
    expect([instance.handler.name, handler.length]).toEqual(['handler', 0]);
  });

  it('compares every argument but the context', async () => {
    const { instance, harness } = service(PAY);
    expect(await instance.pay(order, harness.context(), 'EUR')).toBe(1);
    expect(await instance.pay(order, 'EUR', undefined)).toBe(1);
    await expect(instance.pay(order, harness.context(), 'USD')).rejects.toMatchObject(mismatch);
    await expect(instance.pay(order)).rejects.toMatchObject(mismatch);
  });

  it('gives its option functions the arguments and the instance', async () => {
    const { Service, instance } = service(PAY, {
      scope() {
        return this.tenant;
      },
      key: (_order, key) => key,
      fingerprint: ({ amount }) => amount,
      onReplay: (runs, { replaceWith }) => replaceWith(`again ${runs}`),
    });
    const other = Object.assign(new Service(), { tenant: 'b', runs: 10 });
    expect(await instance.pay(order, 'k', console)).toBe(1);
    expect(await instance.pay(order, 'k')).toBe('again 1');
    expect(await other.pay(order, 'k')).toBe(11);
  });

  it.each([{}, { fingerprint: () => null }])(
    "never answers with another method's result: %#",
    async (options) => {
      const { instance } = service(`${PAY} @once async refund(order) {}`, options);
      await instance.pay(order);
      await expect(instance.refund(order)).rejects.toMatchObject(mismatch);
    },
  );

  const both = (body) => `class Email ${body} class Sms ${body}`;
  const OWN = both('{ @once async handler() { return Math.random(); } }');
  const BASE = 'class Base { @once async handler() { return Math.random(); } }';
  const STATIC = both('{ @once static async handler() { return Math.random(); } }');
  describe.each([{}, { fingerprint: () => null }])('with options %#', (options) => {
    it.each([
      ['its own method', OWN, (Class) => new Class().handler(order)],
      [
        'an inherited method',
        BASE + both('extends Base {}'),
        (Class) => new Class().handler(order),
      ],
      ['a static method', STATIC, (Class) => Class.handler(order)],
      ['an unbound method', OWN, (Class) => new Class().handler.call(undefined, order)],
      ['an exported method', OWN, (Class) => ({ handler: new Class().handler }).handler(order)],
      ['a listener', OWN, (Class) => new Class().handler.call(new EventTarget(), order)],
    ])("never answers with another class's result, for %s", async (_, source, call) => {
      const { operation } = setUp();
      const send = (name) => call(load(source, name, operation, options));
      const first = await send('Email');
      await expect(send('Sms')).rejects.toMatchObject({
        ...mismatch,
        message: expect.stringContaining('another class or method'),
      });
      expect(await send('Email')).toBe(first);
    });
  });

  it('replays for a class whose code has changed, bound or not', async () => {
    const { operation } = setUp();
    const first = await new (load(OWN, 'Email', operation))().handler(order);
    const { handler } = new (load(
      'class Email { @once async handler() {} }',
      'Email',
      operation,
    ))();
    expect(await handler(order)).toBe(first);
  });

  it('holds the key after an error, also for a static method', async () => {
    const { Service, harness } = service(
      '@once static async pay(order) { throw new Error("timeout"); }',
    );
    await expect(Service.pay(order)).rejects.toThrow('timeout');
    await expect(Service.pay(order)).rejects.toMatchObject({ code: 'SEMEL_UNRESOLVED' });
    expect(harness.store.records()[0].origin).toEqual({ kind: 'call', source: 'method pay' });
  });

  it("keeps what a decorator below it has noted on the method, as NestJS's guards do", () => {
    const guard = `(target, _, { value = target } = {}) => void Reflect.defineMetadata('guards', ['admin'], value)`;
    const { instance } = service(`@once @(${guard}) async pay() {}`);
    expect(Reflect.getMetadata('guards', instance.pay)).toEqual(['admin']);
  });

  it('a result that is not kept fails no event from a source that never reads it', async () => {
    const { instance, harness } = service(PAY, { key: eventKey }, { storeResult: false });
    const deliver = () => instance.pay(busEvent({}), harness.context());
    expect([await deliver(), await deliver()]).toEqual([1, undefined]);
    await expect(instance.pay(busEvent({}))).rejects.toMatchObject({ code: 'SEMEL_RESULT_LOST' });
  });

  it('refuses a callback and a durable context before anything runs', async () => {
    const { instance, harness } = service(
      `${PAY} @once old(order, context, done) { this.runs++; }`,
    );
    await expect(instance.old(order, harness.context())).rejects.toThrow('callback');
    await expect(instance.old(order, 'EUR', () => {})).rejects.toThrow('callback');
    const durable = { lambdaContext: harness.context(), step() {} };
    await expect(instance.pay(order, durable)).rejects.toThrow('durableStep');
    expect(instance.runs).toBe(0);
  });

  it.each(['@once pay = async () => {};', '@once get pay() { return 1; }'])(
    'refuses %s',
    (member) => {
      expect(() => service(member)).toThrow('goes on a method');
    },
  );

  it('needs a scope', () => {
    expect(() => service(PAY, { scope: undefined })).toThrow('scope is missing');
  });
});
