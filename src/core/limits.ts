const KB = 1024;
const MB = 1024 * KB;

/** Every stated limit. docs/limits.md says what happens past each. */
export const LIMITS = {
  responseBytes: 16 * MB,
  jsonDepth: 100,
  signals: 2000,
  tableRows: 200,
  tableColumns: 20,
  cells: 10_000,
  textCharacters: 500,
  events: 1000,
  manualBytes: 256 * KB,
  configBytes: 1 * MB,
  acknowledgementBytes: 64 * KB,
  dutyBytes: 256 * KB,
  promptSignals: 150,
  toolResultCharacters: 16_000,
  alertsPerVerdict: 20,
} as const;
