// plugin/index.js
import { readFileSync } from "node:fs";
import { fileURLToPath as fileURLToPath2 } from "node:url";

// plugin/child.js
import { spawn } from "node:child_process";
import { copyFileSync, existsSync as existsSync2, mkdirSync, renameSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

// plugin/program.js
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
var PLATFORM = process.platform === "win32" ? "win32-x64" : `${process.platform}-${process.arch}`;
var FILE = process.platform === "win32" ? "dsh-skills.exe" : "dsh-skills";
function findProgram() {
  const carried = fileURLToPath(new URL(`./programs/${PLATFORM}/${FILE}`, import.meta.url));
  if (existsSync(carried)) return carried;
  try {
    return createRequire(import.meta.url).resolve(`dsh-skills-${PLATFORM}/${FILE}`);
  } catch {
    return void 0;
  }
}
function missingProgram(lang) {
  return lang === "zh" ? `缺少适用于 ${PLATFORM} 的 dsh-skills 程序。请移除 dsh-skills 后重新安装，且不要跳过可选依赖。` : `The dsh-skills program for ${PLATFORM} is missing. Remove dsh-skills and install it again, with its optional dependencies.`;
}
function failedProgram(lang, cause) {
  return lang === "zh" ? `dsh-skills 程序意外停止（${cause}）。请重试；如果仍然失败，请移除 dsh-skills 后重新安装。` : `The dsh-skills program stopped (${cause}). Try again, and if it keeps failing, remove dsh-skills and install it again.`;
}

// plugin/child.js
var START_MS = 2e4;
var failure = (message) => ({ problem: { code: "plugin", message } });
function unlockedCopy(program) {
  const { size, mtimeMs } = statSync(program);
  const folder = join(process.env.LOCALAPPDATA ?? tmpdir(), "dsh-skills", "plugin", `${size}-${Math.trunc(mtimeMs)}`);
  const copy = join(folder, "dsh-skills.exe");
  if (!existsSync2(copy)) {
    mkdirSync(folder, { recursive: true });
    copyFileSync(program, `${copy}.${process.pid}`);
    renameSync(`${copy}.${process.pid}`, copy);
  }
  return copy;
}
var Session = class {
  isOver = false;
  #nextId = 0;
  /** @type {Map<number, { request: Request, resolve(answer: Answer): void }>} */
  #open = /* @__PURE__ */ new Map();
  #process;
  /**
   * @param {string} program
   * @param {string[]} words
   */
  constructor(program, words) {
    const child = spawn(process.platform === "win32" ? unlockedCopy(program) : program, words, { windowsHide: true });
    this.#process = child;
    child.on("error", (error) => this.end(error.message));
    child.on("close", (code, signal) => this.end(signal ?? `exit ${code}`));
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.on("error", () => {
    });
    child.stderr.resume();
    createInterface({ input: child.stdout }).on("error", () => {
    }).on("line", (line) => this.#receive(line));
    const timer = setTimeout(() => this.end("timeout"), START_MS).unref();
    this.send({ method: "ping" }).then(() => clearTimeout(timer));
  }
  /**
   * @param {Request} request
   * @returns {Promise<Answer>}
   */
  send(request) {
    return new Promise((resolve) => {
      const id = this.#nextId++;
      this.#open.set(id, { request, resolve });
      this.#holdDshOpen();
      this.#process.stdin.write(`${JSON.stringify({ ...request, id })}
`);
    });
  }
  /** @param {string} line */
  #receive(line) {
    try {
      const { id, ...answer } = JSON.parse(line);
      this.#open.get(id)?.resolve(answer);
      this.#open.delete(id);
      this.#holdDshOpen();
    } catch {
      this.end("bad output");
    }
  }
  /** Node stays alive for an answer that someone needs, but not for a wait that may never end. */
  #holdDshOpen() {
    const isBusy = [...this.#open.values()].some(({ request }) => request.method !== "changes");
    const { stdin, stdout, stderr } = this.#process;
    for (
      const handle of
      /** @type {any[]} */
      [this.#process, stdin, stdout, stderr]
    ) {
      if (isBusy) handle.ref?.();
      else handle.unref?.();
    }
  }
  /** @param {string} cause */
  end(cause) {
    this.isOver = true;
    for (const { request, resolve } of this.#open.values()) resolve(failure(failedProgram(request.lang ?? "en", cause)));
    this.#open.clear();
    this.#holdDshOpen();
    this.#process.kill();
  }
};
var Child = class {
  /** @type {Session | undefined} */
  #session;
  #words;
  #onStart;
  /**
   * @param {string[]} words The program's arguments.
   * @param {() => void} onStart Called each time that the program has been started.
   */
  constructor(words, onStart) {
    this.#words = words;
    this.#onStart = onStart;
  }
  get isRunning() {
    return this.#session?.isOver === false;
  }
  /**
   * @param {Request} request
   * @returns {Promise<Answer>}
   */
  async ask(request) {
    const lang = request.lang ?? "en";
    try {
      if (!this.#session || this.#session.isOver) {
        const program = findProgram();
        if (!program) return failure(missingProgram(lang));
        this.#session = new Session(program, this.#words);
        this.#onStart();
      }
      return await this.#session.send(request);
    } catch (error) {
      return failure(failedProgram(lang, error instanceof Error ? error.message : String(error)));
    }
  }
  stop() {
    this.#session?.end("stopped");
  }
};

// plugin/registry.js
import { readdir } from "node:fs/promises";
import { join as join2 } from "node:path";
var PROVIDER = "dsh-skills";
var MASK_RANK = 240;
var ROOT_SOURCES = ["project-dsh", "project-agents", "user-dsh", "user-agents"];
var Registry = class {
  /** Tells dsh to read the skills again now. Its own watcher takes 200 ms or more to notice a change. */
  invalidate = () => {
  };
  /** @type {string | undefined} */
  globalRoot;
  #ctx;
  /** @type {WeakSet<object>} */
  #maskedPresets = /* @__PURE__ */ new WeakSet();
  /** @param {any} ctx dsh's context, with its `skills` service. */
  constructor(ctx) {
    this.#ctx = ctx;
    ctx.skills.registerProvider((control) => {
      this.invalidate = control.invalidate;
      return this.#provider();
    });
    ctx.on(
      "agent/created",
      ({ agent }) => this.#maskInPreset((scopes) => scopes.scopeParentOf(agent))
    );
  }
  /** A mask in the global root ranks below plugins and `customSkillDirs`, so this repeats it above them. */
  #provider() {
    const list = async ({ cwd }) => {
      if (cwd === void 0 || !this.globalRoot) return [];
      const files = await readdir(this.globalRoot).catch(() => []);
      return files.flatMap((file) => /^_([a-z0-9]+(?:-[a-z0-9]+)*)\.off\.md$/.exec(file)?.[1] ?? []).map((name) => ({
        name,
        description: "Turned off by dsh-skills.",
        invocation: { modelInvocable: false, userInvocable: false },
        source: "user-dsh",
        provider: PROVIDER,
        rank: MASK_RANK
      }));
    };
    return { name: PROVIDER, list, get: async () => void 0 };
  }
  /** @param {(scopes: any) => object | undefined} presetOf Picks the preset, given dsh's package for scopes. */
  async #maskInPreset(presetOf) {
    try {
      const scopes = await import("@deepseek-ai/dsh-scope");
      const preset = presetOf(scopes);
      if (!preset || this.#maskedPresets.has(preset)) return;
      this.#maskedPresets.add(preset);
      scopes.createScope(this.#ctx, preset).ctx.skills.registerProvider(() => this.#provider());
    } catch (error) {
      this.#ctx.logger.warn(`dsh-skills: ${error}`);
    }
  }
  /** The scope of a new chat, if this profile has presets. */
  async #defaultPreset() {
    const presets = this.#ctx.get("agentPresets");
    if (presets?.acquireScope) return presets.acquireScope();
    return { key: await presets?.standingKeyFor() };
  }
  /** The skills that dsh has beyond the roots, as the program wants them. */
  async pluginSkills() {
    const lease = await this.#defaultPreset();
    try {
      await this.#maskInPreset(() => lease.key);
      const [lowest, offered] = await Promise.all(
        [void 0, lease.key].map((scope) => this.#ctx.skills.list({ scope }))
      );
      const isForeign = (skill) => !ROOT_SOURCES.includes(skill.source) && (skill.source !== "bundled" || skill.provider !== "filesystem");
      const winners = offered.filter(isForeign);
      const names = new Set(winners.map((skill) => skill.name));
      const hidden = lowest.filter((skill) => isForeign(skill) && !names.has(skill.name));
      return [...winners, ...hidden].map((skill) => ({
        name: skill.name,
        description: skill.description,
        model: skill.invocation.modelInvocable,
        user: skill.invocation.userInvocable,
        path: skill.path ?? (skill.resourceBase?.path ? join2(skill.resourceBase.path, "SKILL.md") : null),
        wins: names.has(skill.name),
        outranks_global: skill.source === "custom" || skill.provider === "runtime" && !lease.key
      }));
    } finally {
      await lease[Symbol.asyncDispose]?.();
    }
  }
};

// plugin/revisions.js
var LONGEST_WAIT_MS = 24e4;
var Revisions = class {
  /** The counts start from the clock, so that a page notices a restart of dsh as a change. */
  #counts = { files: Date.now(), catalog: Date.now() };
  /** @type {Set<() => void>} */
  #waiting = /* @__PURE__ */ new Set();
  /** @param {'files' | 'catalog'} kind Whether the panel's files changed, or what dsh offers. */
  count(kind) {
    this.#counts[kind]++;
    for (const wake of this.#waiting) wake();
  }
  /**
   * @param {import('../src/types.js').Revision | undefined} since The revision that the caller has.
   * @param {AbortSignal} signal
   * @returns {Promise<import('../src/types.js').Revision>}
   */
  async next(since, signal) {
    if (since?.files === this.#counts.files && since.catalog === this.#counts.catalog) {
      await new Promise((resolve) => {
        const wake = () => {
          clearTimeout(timer);
          this.#waiting.delete(wake);
          resolve(void 0);
        };
        const timer = setTimeout(wake, LONGEST_WAIT_MS).unref();
        this.#waiting.add(wake);
        signal.addEventListener("abort", wake);
      });
    }
    return { ...this.#counts };
  }
};

// plugin/index.js
var QUIET_MS = 30;
var Bridge = class {
  revisions = new Revisions();
  /** @type {Registry | undefined} */
  registry;
  /** Counts the starts of the program, so that only the latest one is followed. */
  #starts = 0;
  /** @param {string[]} words The program's arguments. */
  constructor(words) {
    this.child = new Child(words, () => this.#follow(++this.#starts));
  }
  /**
   * Passes on the changes that the program reports, for as long as it runs.
   * @param {number} start
   */
  async #follow(start) {
    let since;
    while (this.child.isRunning && start === this.#starts) {
      const { value } = await this.child.ask({ method: "changes", since });
      if (!value) return;
      if (value.files !== since?.files) this.revisions.count("files");
      if (since && value.catalog !== since.catalog) this.registry?.invalidate();
      since = value;
    }
  }
  /** Tells the program of the skills that only dsh can see, and learns where the global masks are. */
  async reportSkills() {
    const { registry } = this;
    const skills = await registry?.pluginSkills().catch(() => void 0);
    if (!registry || !skills) return;
    const { value } = await this.child.ask({ method: "plugin_skills", plugin: fileURLToPath2(import.meta.url), skills });
    if (value && value.global_root !== registry.globalRoot) {
      registry.globalRoot = value.global_root;
      registry.invalidate();
    }
  }
  /** @param {import('./child.js').Request} request */
  async forward(request) {
    if (request.method === "tool" || !this.child.isRunning) await this.reportSkills();
    const answer = await this.child.ask(request);
    if (answer.value?.run) this.registry?.invalidate();
    return answer;
  }
};
function followCatalog(ctx, bridge) {
  bridge.registry = new Registry(ctx);
  let timer;
  const changed = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      bridge.revisions.count("catalog");
      bridge.reportSkills();
    }, QUIET_MS).unref();
  };
  ctx.on("skills/change", changed);
  ctx.on("agent/created", () => bridge.registry?.globalRoot ? void 0 : bridge.reportSkills());
  ctx.effect(() => () => clearTimeout(timer));
  changed();
}
function offerTool(ctx, bridge) {
  ctx.tools.register({
    ...JSON.parse(readFileSync(new URL("./tool.json", import.meta.url), "utf8")),
    output: {
      schema: { type: "string" },
      render: (_, text) => [{ type: "text", text }]
    },
    /**
     * @param {object} parameters
     * @param {any} exec
     */
    async execute(parameters, exec) {
      const folder = exec.agent?.session.header.cwd;
      const { value, problem } = await bridge.forward({ method: "tool", arguments: parameters, folder });
      if (problem) throw new Error(problem.message);
      return value.text;
    }
  });
}
function servePanel(ctx, bridge) {
  if (!ctx.connection.fetch) {
    return ctx.logger.warn("dsh-skills: the panel needs dsh 0.1.5 or later. `dsh-skills ui` serves it on its own.");
  }
  ctx.connection.fetch.register({
    path: "/api/dsh-skills/call",
    methods: ["POST"],
    requestBody: "buffered",
    /** @param {Request} request */
    async fetch(request) {
      const { rpcId, payload } = await request.json().catch(() => void 0) ?? {};
      if (typeof payload?.method !== "string") return new Response("bad request", { status: 400 });
      const value = payload.method === "changes" ? { value: await bridge.revisions.next(payload.since, request.signal) } : await bridge.forward(payload);
      return Response.json({ type: "server-response", rpcId, result: { ok: true, value } });
    }
  });
}
function apply(ctx, config) {
  const bridge = new Bridge(config?.manifest ? ["rpc", `--file=${config.manifest}`] : ["rpc"]);
  ctx.effect(() => () => bridge.child.stop());
  for (const [service, start] of Object.entries({ skills: followCatalog, tools: offerTool, connection: servePanel })) {
    ctx.inject([service], (ctx2) => {
      try {
        start(ctx2, bridge);
      } catch (error) {
        ctx2.logger.warn(`dsh-skills: ${error}`);
      }
    });
  }
}
export {
  apply
};
