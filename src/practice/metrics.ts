/** One metric in Prometheus's text format, with a series per event. An event with no value has no series. */
export function metric(name: string, help: string, values: [event: string, value: number | undefined][]): string {
  const series = values.flatMap(([event, value]) =>
    value === undefined ? [] : `${name}{event=${JSON.stringify(event)}} ${value}\n`,
  );
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}\n${series.join("")}`;
}

export function pollsMetric(values: Parameters<typeof metric>[2]): string {
  return metric("polls_total", "Completed polls of the timing system.", values);
}
