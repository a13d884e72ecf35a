// What the portal's API answers, as far as the pages use it.
type Tone = "good" | "info" | "warn" | "bad" | "none";
interface User { name: string; admin: boolean }
interface Part { name: string; workload: string; role: string; summary: string; phase: string | null; restarts: number | null; reason: string | null }
interface Section { key: string; title: string; description: string; required: boolean; target: string }
interface Setup { path: string; sections: Section[] }
interface SetupStatus { state: string; sections: Map<string, { state: string; summary: string }> }
interface Addon {
  key: string; title: string; proxyUrl: string; version: string; module?: string; refreshedAt: string;
  components: Part[]; setup: Setup | null; refreshAvailable: boolean; running: string; health: string;
}
interface Outcome {
  key: string; app: { title: string; description: string; proxyUrl: string }; version: string; tiles: number; slots: number; commands: number;
  components: Part[]; setup: Setup | null; refresh: boolean; adopt: boolean; previousAddress: string;
}
interface Fault { class: string; reason: string; message: string; at: string; count: number; recovered: boolean }
interface Instance { name: string; image: string; phase: string; reason: string; restarts: number; fault: Fault | null; group: string; addon?: string; declared: boolean }
interface Tile { title: string; description: string; icon: string; url: string; addon?: string }
interface Snapshot {
  launchpad: { spaces: { title: string; tiles: Tile[] }[]; consoles: Record<string, string> };
  addons?: Addon[]; operator?: { available: boolean; instances: Instance[]; error?: string }; problems?: string[]; lastRun?: string;
}
interface Run {
  id: string; ok: boolean; start_time: string; verdict: string; details: Record<string, string>;
  problems: { what: string; now: string; next: string }[]; modules: { module: string; action: string; no_change?: boolean }[] | null;
  deferred_changes: string[] | null; test_warnings: string[] | null; warnings?: string[];
}
interface SiteState { name: string; last: Run | null; next: string | null; overdue: boolean; history: Run[]; error?: string }
/** A page builds its frame once, and update draws what changes. */
interface Page { title: string; node: HTMLElement; update(snapshot: Snapshot): void }
