// Real database servers on loopback, each with a throwaway directory and no password.
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { waitFor } from '../wait.js';

export interface SqlServer {
  readonly url: string;
  /** Ends it as a crash would. */
  kill(): Promise<void>;
  /** Starts it again on the same port and data. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

const START_LIMIT_MS = 90_000;
/** PostgreSQL and PgBouncer refuse to run as root. */
const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const unprivileged = isRoot ? { uid: NOBODY, gid: NOBODY } : {};

/** Debian keeps its servers off the PATH. */
function searchPath(): string {
  const debian = '/usr/lib/postgresql';
  let versions: string[] = [];
  try {
    versions = readdirSync(debian).sort().reverse();
  } catch {
    // Then PostgreSQL must be on the PATH.
  }
  const postgres = versions.map((version) => join(debian, version, 'bin'));
  return [...postgres, process.env.PATH, '/usr/sbin'].join(':');
}

function newDirectory(owner: { uid?: number; gid?: number } = {}): string {
  const directory = mkdtempSync(join(tmpdir(), 'semel-sql-'));
  if (owner.uid !== undefined) chownSync(directory, owner.uid, owner.gid ?? owner.uid);
  return directory;
}

async function prepare(command: string, args: string[], options: object): Promise<void> {
  await execa(command, args, { env: { PATH: searchPath() }, ...options }).catch((error) => {
    if (error.code !== 'ENOENT') throw error;
    throw new Error(`${command} is not installed. docs/development.md lists the servers needed.`);
  });
}

async function answers(url: string): Promise<boolean> {
  const connection = url.startsWith('postgres')
    ? await new pg.Client(url).connect()
    : await mysql.createConnection(url);
  await connection.end();
  return true;
}

async function serve(
  [command, ...args]: [string, ...string[]],
  { url, ...options }: { url: string; cwd: string; killSignal: NodeJS.Signals; uid?: number },
): Promise<SqlServer> {
  let kill = async (): Promise<void> => {};
  async function start(): Promise<void> {
    const settings = { env: { PATH: searchPath() }, stdin: 'ignore', reject: false } as const;
    const child = execa(command, args, { ...settings, ...options });
    let exitMessage: string | undefined;
    const exited = child.then((result) => {
      exitMessage = result.message ?? 'it exited';
    });
    kill = () => {
      child.kill();
      return exited;
    };
    const isUp = (): Promise<boolean> => {
      if (exitMessage) throw new Error(`${command} did not start: ${exitMessage}`);
      return answers(url).catch(() => false);
    };
    await waitFor(`${command} to start`, isUp, START_LIMIT_MS);
  }
  const stop = (): Promise<void> => kill().then(() => rmSync(options.cwd, { recursive: true }));
  await start().catch((error) => stop().then(() => Promise.reject(error)));
  return { url, kill: () => kill(), start, stop };
}

export async function startPostgres(): Promise<SqlServer> {
  const [port, cwd] = [await getPort(), newDirectory(unprivileged)];
  const flags = '-D data -U postgres -A trust -E UTF8 --no-locale --no-sync';
  await prepare('initdb', flags.split(' '), { cwd, ...unprivileged });
  const where = `-D data -h 127.0.0.1 -p ${port} -c unix_socket_directories= -c log_min_messages=fatal`;
  return serve(['postgres', ...where.split(' ')], {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    // Unlike SIGKILL, this also ends its child processes. They flush nothing, and recovery follows.
    killSignal: 'SIGQUIT',
    cwd,
    ...unprivileged,
  });
}

/** In transaction mode, with few connections to the server, so that its clients share them. */
export async function startPgBouncer(postgresUrl: string): Promise<SqlServer> {
  const [port, cwd] = [await getPort(), newDirectory(unprivileged)];
  const settings = `[databases]
* = host=127.0.0.1 port=${new URL(postgresUrl).port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
admin_users = postgres
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`;
  writeFileSync(join(cwd, 'pgbouncer.ini'), settings);
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  return serve(['pgbouncer', 'pgbouncer.ini'], {
    url,
    killSignal: 'SIGKILL',
    cwd,
    ...unprivileged,
  });
}

/** MariaDB, or with `mysqld` the MySQL server at that path. */
export async function startMysql(mysqld?: string): Promise<SqlServer> {
  const [port, cwd] = [await getPort(), newDirectory()];
  const common = ['--no-defaults', `--datadir=${cwd}/data`, ...(isRoot ? ['--user=root'] : [])];
  if (mysqld) await prepare(mysqld, [...common, '--initialize-insecure'], { cwd });
  else {
    const flags = ['--auth-root-authentication-method=normal', '--skip-test-db'];
    await prepare('mariadb-install-db', [...common, ...flags], { cwd });
  }
  writeFileSync(join(cwd, 'init.sql'), 'CREATE DATABASE IF NOT EXISTS shop;\n');
  const flags = [
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    `--socket=${cwd}/socket`,
    `--init-file=${cwd}/init.sql`,
    ...(mysqld ? ['--mysqlx=OFF'] : []),
  ];
  return serve([mysqld ?? 'mariadbd', ...common, ...flags], {
    url: `mysql://root@127.0.0.1:${port}/shop`,
    killSignal: 'SIGKILL',
    cwd,
  });
}
