// What the portal's API answers, as far as the pages use it.
type Tone = "good" | "info" | "warn" | "bad" | "none";
interface Session { id: string; user: string; device: string; paired: boolean; since: string }
interface User { name: string; admin: boolean; session?: Session }
interface Part { name: string; workload: string; role: string; summary: string; phase: string | null; restarts: number | null; reason: string | null }
interface Section { key: string; title: string; description: string; required: boolean; target: string }
interface Setup { path: string; sections: Section[] }
interface SetupStatus { state: string; sections: Map<string, { state: string; summary: string }> }
interface Addon {
  key: string; title: string; proxyUrl: string; version: string; module?: string; refreshedAt: string;
  components: Part[]; setup: Setup | null; refreshAvailable: boolean; running: string; health: string; servedKey?: string;
}
interface InstallRequest { proxyUrl: string; key?: string; refresh?: boolean }
interface Outcome {
  key: string; app: { title: string; description: string; proxyUrl: string }; version: string; tiles: number; slots: number; commands: number;
  components: Part[]; setup: Setup | null; refresh: boolean; adopt: boolean; previousAddress: string;
  preview: string; replaces?: { title: string; version: string; losses: string[] };
}
interface Fault { class: string; reason: string; message: string; at: string; count: number; recovered: boolean; undone?: boolean }
interface Instance {
  name: string; image: string; phase: string; reason: string; restarts: number; fault: Fault | null; group: string; addon?: string; module?: string; declared: boolean;
}
interface Tile { key: string; title: string; description: string; icon: string; url: string; addon?: string; module?: string }
interface Problem {
  subject: string; kind: string; level: string; since: string; what: string; next: string;
  now?: string; first?: string; output?: string[]; log?: string; acked?: { by: string; until: string };
}
interface Module { name: string; version: string; generation: number; state: string; url: string | null; backup: string | null; proven: string | null }
interface Disk { path: string; used: number; size: number }
interface Site {
  site: string; ok: boolean; modules: Module[]; problems: Problem[]; running?: { stage: string }; waitingNotices?: number;
  disks: Disk[] | null; next: string | null; timer: boolean; zone: string; jobs?: Job[]; newerImages?: NewerImage[];
}
interface JobRun { trigger: string; started: string; outcome?: string; message?: string; output?: string[] }
interface Job { module?: string; name: string; schedule?: string; next?: string; running?: JobRun; runs: JobRun[] }
interface NewerImage { module?: string; container: string; image: string; asked?: string; moved?: string; minor?: string; major?: string; error?: string }
interface Step { generation: number; version: string; commit: string; at: string; current: boolean; snapshot?: string; changes: string[] }
interface Backup { id: string; at: string; version?: string; bytes: number; damaged?: boolean }
interface ActionRequest { verb: string; subject: string; to?: number; days?: number; job?: string }
interface Plan { command: string; effects?: string[]; ticket?: string }
interface ActionRecord extends ActionRequest { id: string; command: string; by: string; device?: string; at: string; ended?: string; state: string; output: string[] }
interface BriefRun { id: string; at: string; ok: boolean }
interface Snapshot {
  admin: boolean; launchpad: { spaces: { title: string; tiles: Tile[] }[]; consoles: Record<string, string> }; addonBearer?: string; addonError?: string;
  addons?: Addon[]; operator?: { available: boolean; instances: Instance[]; error?: string }; problems?: string[];
  site?: Site; siteError?: string; runs?: BriefRun[]; actions: ActionRecord[] | null;
  /** Why the stream has ended. The page sets it. */
  lost?: string;
}
interface RunModule { module: string; action: string; no_change?: boolean; version?: string; release?: string }
interface Run extends BriefRun {
  verdict: string; details: Record<string, string>; problems: { what: string; now: string; output?: string[]; log?: string }[]; modules: RunModule[] | null;
  deferred_changes: string[] | null; test_warnings: string[] | null; warnings?: string[]; migrations?: string[];
  repositories?: { name: string; action: string; reason?: string }[];
}
interface Runs { last: Run | null; history: Run[]; error?: string }
/** A page builds its frame once, and update draws what changes. */
interface Page { title: string; node: HTMLElement; update(snapshot: Snapshot): void }
