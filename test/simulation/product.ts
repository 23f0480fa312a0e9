// All that the simulation needs of Semel beyond its public entry points.

export { Admin } from '../../src/admin/admin.js';
export { type Environment, provideEnvironment } from '../../src/runtime/environment.js';
export { processWide } from '../../src/runtime/process-wide.js';
