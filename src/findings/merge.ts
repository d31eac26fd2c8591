import { type Claim, type Finding, findingFor, isPressing, sameAlert } from "./finding.js";

/**
 * The deep look's alerts replace those of the first pass that they overlap. What it says nothing of stands,
 * unconfirmed. `known` are the findings that the operator has heard of.
 */
export function mergeAlerts(first: Claim[], second: Claim[], known: Finding[]): Claim[] {
  const unanswered = first.filter((earlier) => !second.some((claim) => sameAlert(earlier, claim)));
  const replaced = new Set<Claim>();
  const judged = second.map((claim): Claim => {
    const named = first.filter((earlier) => sameAlert(earlier, claim));
    const overlapped = [...named, ...absorbedBy(claim, unanswered, named.length > 0, known)];
    for (const earlier of overlapped) replaced.add(earlier);
    const replaces = overlapped.map(({ key, signals, severity }) => ({ key, signals, severity }));
    if (isUpheld(claim)) return { ...claim, replaces, look: "confirmed" };
    return { ...claim, replaces, look: overlapped.some(isPressing) ? "dismissed" : undefined };
  });
  const standing = first.filter((claim) => !replaced.has(claim));
  return [...judged, ...standing.map((claim): Claim => ({ ...claim, look: "unconfirmed" }))];
}

/** The alerts that `claim` stands in for although it does not name them. */
function absorbedBy(claim: Claim, unanswered: Claim[], namesAnother: boolean, known: Finding[]): Claim[] {
  const cites = (name: string) => claim.signals.includes(name);
  // Sharing a signal is overlap enough for an alert that will be heard.
  if (isUpheld(claim) && !findingFor(claim, known)) return unanswered.filter(({ signals }) => signals.some(cites));
  // Dismissing one alert by name says nothing of any other.
  if (!isUpheld(claim) && namesAnother) return [];
  // A dismissal or a known finding would make the other vanish untold, and so must cite all that it does.
  return unanswered.filter(({ signals }) => signals.length > 0 && signals.every(cites));
}

function isUpheld(claim: Claim): boolean {
  return isPressing(claim) && claim.severity !== "info";
}
