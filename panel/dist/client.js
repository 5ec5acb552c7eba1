"use strict";
(() => {
  // src/changes.js
  var RETRY_MS = 3e3;
  function followChanges(call, onChange) {
    let since;
    let controller = new AbortController();
    async function follow(signal) {
      while (!signal.aborted) {
        const answer = await call({ method: "changes", since }, signal).catch(() => void 0);
        if (signal.aborted) return;
        if (!answer?.value) {
          await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
          continue;
        }
        const { files, catalog } = answer.value;
        if (files !== since?.files || catalog !== since?.catalog) onChange(!!since && catalog !== since.catalog);
        since = answer.value;
      }
    }
    function restart() {
      controller.abort();
      controller = new AbortController();
      if (!document.hidden) follow(controller.signal);
    }
    document.addEventListener("visibilitychange", restart);
    restart();
    return () => {
      document.removeEventListener("visibilitychange", restart);
      controller.abort();
    };
  }

  // src/dom.js
  function el(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...present(children));
    return element;
  }
  function present(children) {
    return children.flatMap((child) => child ? [child] : []);
  }
  function button(label, onclick, className = "") {
    return el("button", { type: "button", className, onclick }, label);
  }
  function arrange(parent, wanted) {
    const kept = new Set(wanted);
    for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
    let next = parent.firstElementChild;
    for (const child of wanted) {
      if (child === next) next = child.nextElementSibling;
      else parent.insertBefore(child, next);
    }
  }

  // src/cards.js
  function idOf(skill) {
    return skill.scope === "plugin" ? skill.name : skill.path.replace(/\.disabled$/, "");
  }
  function createCard(t, actions, skill) {
    const { name } = skill;
    const chosen = el("input", {
      type: "checkbox",
      ariaLabel: t("select", { name }),
      onchange: () => actions.select([skill], chosen.checked)
    });
    const toggle = el("button", {
      role: "switch",
      ariaLabel: t("switch", { name }),
      onclick: () => actions.flip([skill], toggle.ariaChecked !== "true", false)
    });
    const offHere = el("input", { type: "checkbox", onchange: () => actions.flip([skill], !offHere.checked, true) });
    const offHereLabel = el("label", {}, offHere, t("offHere"));
    const remove = Object.assign(
      button(t("delete"), () => actions.remove(skill), "quiet"),
      { ariaLabel: t("deleteName", { name }), hidden: skill.scope === "bundled" || skill.scope === "plugin" }
    );
    const [about, badges, cost] = [
      el("p", { className: "about" }),
      el("div", { className: "badges" }),
      el("span", { className: "cost" })
    ];
    const title = button(name, () => actions.open(skill), "name");
    const element = el(
      "li",
      { className: "card" },
      el("header", {}, chosen, title, toggle),
      about,
      badges,
      el("footer", {}, cost, offHereLabel, remove)
    );
    element.dataset.skill = `${skill.scope}/${name}`;
    const badge = (kind, reason) => el("p", {}, el("span", { className: `badge ${kind}` }, t(kind)), reason);
    function update(next, isChosen, hasProject) {
      skill = next;
      const { status } = skill;
      chosen.checked = isChosen;
      toggle.ariaChecked = String(skill.on);
      offHere.checked = skill.off_here;
      offHereLabel.hidden = !hasProject || !skill.on || status === "invalid" || skill.scope.startsWith("workspace");
      element.classList.toggle("off", status !== "active" && status !== "manual");
      about.textContent = skill.description;
      cost.textContent = skill.tokens > 0 ? t("tokens", { count: skill.tokens }) : "";
      const edits = skill.modified && badge("modified", t("edited", { files: skill.modified.join(", ") }));
      badges.replaceChildren(
        ...present([status !== "active" && status !== "disabled" && badge(status, skill.reason), edits])
      );
    }
    return { element, update };
  }
  function createList(t, actions) {
    const element = el("div");
    let cards = /* @__PURE__ */ new Map();
    const groups = /* @__PURE__ */ new Map();
    function groupOf(scope) {
      const known = groups.get(scope);
      if (known) return known;
      const [all, about, list] = [
        el("input", { type: "checkbox", ariaLabel: t("selectAll", { scope: t(scope) }) }),
        el("span"),
        el("ul")
      ];
      const group = { section: el("section", {}, el("h3", {}, all, t(scope), about), list), all, about, list };
      groups.set(scope, group);
      return group;
    }
    function draw(state, matches, limit, selection) {
      const drawn = /* @__PURE__ */ new Map();
      const sections = state.roots.flatMap(({ scope, label }) => {
        const skills = matches.filter((skill) => skill.scope === scope);
        if (skills.length === 0) return [];
        const { section, all, about, list } = groupOf(scope);
        about.textContent = [label, skills.length].filter(Boolean).join(" · ");
        all.checked = skills.every((skill) => selection.has(idOf(skill)));
        all.onchange = () => actions.select(skills, all.checked);
        const elements = skills.slice(0, limit).map((skill) => {
          const key = `${idOf(skill)}
${skill.name}`;
          const card = cards.get(key) ?? createCard(t, actions, skill);
          card.update(skill, selection.has(idOf(skill)), state.project !== null);
          drawn.set(key, card);
          return card.element;
        });
        arrange(list, elements);
        return [section];
      });
      cards = drawn;
      arrange(element, sections);
      return drawn.size < matches.length;
    }
    return { element, draw };
  }

  // src/problem.js
  function problemBox({ message, excerpt, hint }, remedy) {
    return el(
      "div",
      { className: "problem" },
      message,
      excerpt && el("pre", {}, excerpt),
      hint && el("p", { className: "hint" }, hint),
      remedy
    );
  }

  // src/dialogs.js
  function ask({ root }, title, content, choices, beside) {
    const dialog = el("dialog", { ariaLabel: title });
    const buttons = choices.map(
      ([value, label, className]) => Object.assign(
        button(label, () => dialog.close(value), className),
        { autofocus: value === "" }
      )
    );
    dialog.append(
      el("h2", {}, title),
      el("div", { className: "content" }, ...content),
      el("footer", {}, beside, ...buttons)
    );
    dialog.onkeydown = (event) => event.stopPropagation();
    root.append(dialog);
    dialog.showModal();
    return new Promise((resolve) => {
      dialog.onclose = () => {
        dialog.remove();
        resolve(dialog.returnValue);
      };
    });
  }
  function scopePicker({ t }, label, scopes) {
    const options = scopes.map((scope) => el("option", { value: scope, selected: scope === "global" }, t(scope)));
    return el("select", { ariaLabel: label }, ...options);
  }
  function table(rows) {
    const filled = rows.filter(([, value]) => value !== null);
    return el(
      "table",
      {},
      ...filled.map(([key, value]) => el("tr", {}, el("th", { scope: "row" }, key), el("td", {}, value)))
    );
  }
  function askDelete(stage, name) {
    const { t } = stage;
    return ask(
      stage,
      t("deleteQuestion", { name }),
      [el("p", {}, t("deleteExplained"))],
      [
        ["", t("cancel")],
        ["delete", t("delete"), "danger"]
      ]
    );
  }
  async function askScope(stage, file, scopes) {
    const { t } = stage;
    const picker = scopePicker(stage, t("addTo", { file }), scopes);
    return await ask(
      stage,
      t("addTo", { file }),
      [picker],
      [
        ["", t("cancel")],
        ["add", t("add"), "primary"]
      ]
    ) && /** @type {Scope} */
    picker.value;
  }
  function askReplace(stage, problem) {
    const { t } = stage;
    return ask(
      stage,
      t("replace"),
      [el("p", {}, problem.message)],
      [
        ["", t("cancel")],
        ["replace", t("replace"), "danger"]
      ]
    );
  }
  async function showDetails(stage, details, scopes) {
    const { t } = stage;
    const body = el("article", { innerHTML: details.body });
    for (const link of body.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    const facts = table([
      [t("path"), details.path],
      [t("origin"), details.origin],
      [t("because"), details.decided_by.join("\n")]
    ]);
    const files = el(
      "details",
      {},
      el("summary", {}, `${t("files")} (${details.files.length})`),
      el("pre", {}, details.files.map((file) => file.path).join("\n"))
    );
    const picker = scopePicker(stage, t("destination"), scopes);
    const choices = [
      ["move", t("move")],
      ["copy", t("copy")],
      ["", t("close"), "primary"]
    ];
    const content = [table(details.frontmatter.map(({ key, value }) => [key, value])), body, facts, files];
    const beside = el("label", {}, t("destination"), picker);
    const offered = choices.slice(["bundled", "plugin"].indexOf(details.scope) + 1);
    const choice = await ask(stage, details.name, content, offered, details.scope === "plugin" ? void 0 : beside);
    return { choice, to: (
      /** @type {Scope} */
      picker.value
    ) };
  }
  function askApply(stage, plan) {
    const { t } = stage;
    const rows = table(
      plan.changes.map((change) => [
        change.name,
        [t(`did-${change.action}`), t(change.scope), change.detail, ...change.flags].filter(Boolean).join(" · ")
      ])
    );
    const kinds = { "+": "added", "-": "removed" };
    const lines = (plan.diff ?? "").split("\n");
    const shown = lines.slice(0, 3e3).map((line) => el("span", { className: kinds[line[0] ?? ""] ?? "" }, `${line}
`));
    const diff = plan.diff && el("pre", {}, ...shown, lines.length > shown.length && "…");
    const problems = plan.problems.map((problem) => problemBox(problem));
    return ask(
      stage,
      t("pendingTitle"),
      [rows, ...problems, diff],
      [
        ["", t("cancel")],
        ["apply", t("apply"), "primary"]
      ]
    );
  }

  // src/panel.css
  var panel_default = `/* Inside dsh the colours are its theme's; on a page of its own, the fallbacks follow the system. */
:host {
  --text: var(--dsw-alias-label-primary, light-dark(#15161a, #f2f3f5));
  --soft: var(--dsw-alias-label-secondary, light-dark(#5c616b, #b4b8c0));
  --faint: var(--dsw-alias-label-tertiary, light-dark(#767b85, #92969f));
  --ground: var(--dsw-alias-bg-layer-2, light-dark(#fff, #1b1b1d));
  --raised: var(--dsw-alias-bg-module-platform, light-dark(#f4f5f7, #2a2b2e));
  --line: var(--dsw-alias-border-l2, light-dark(#0000001a, #ffffff22));
  --hover: var(--dsw-alias-interactive-bg-hover, light-dark(#0000000d, #ffffff14));
  --accent: var(--dsw-alias-state-business-primary, light-dark(#3d6ae0, #6f9bff));
  --bad: var(--dsw-alias-state-error-primary, light-dark(#cc2b2b, #f57070));
  --good: var(--dsw-alias-state-success-primary, light-dark(#1a7f44, #4ed17e));
  --warn: var(--dsw-alias-state-warn-label, light-dark(#a96200, #f0b04d));
  display: block;
  color: var(--text);
  font-size: 14px;
  line-height: 1.5;
}
* {
  box-sizing: border-box;
}
[hidden] {
  display: none !important;
}
:focus-visible {
  outline: 2px solid var(--accent);
  outline-offset: 2px;
}
h2 {
  margin: 0;
  font-size: 18px;
  font-weight: 600;
  overflow-wrap: anywhere;
}
main {
  position: relative;
  min-height: 320px;
}
main.dropping::after {
  content: attr(data-drop);
  position: absolute;
  inset: 0;
  z-index: 2;
  padding-top: 120px;
  border: 2px dashed var(--accent);
  border-radius: 12px;
  background: color-mix(in srgb, var(--ground) 90%, transparent);
  text-align: center;
  pointer-events: none;
}
.summary {
  min-height: 1.5em;
  margin: 4px 0;
  color: var(--faint);
  font-size: 13px;
}
.top {
  position: sticky;
  top: 0;
  z-index: 1;
  padding-top: 8px;
  background: var(--ground);
}
.tools,
.bar,
footer,
header,
h3,
label {
  display: flex;
  align-items: center;
  gap: 8px;
}
.tools {
  flex-wrap: wrap;
}
.bar {
  margin-top: 8px;
  padding: 6px 6px 6px 12px;
  border-radius: 10px;
  background: var(--raised);
}
.bar span {
  flex: 1;
}
.pending {
  margin: 0 0 16px;
  box-shadow: inset 3px 0 var(--warn);
}
[role="status"] {
  min-height: 28px;
  padding: 5px 0;
  color: var(--soft);
  font-size: 12px;
}
.problem {
  margin-bottom: 8px;
  padding: 8px 12px;
  border-radius: 10px;
  background: color-mix(in srgb, var(--bad) 10%, transparent);
  color: var(--text);
  font-size: 13px;
  overflow-wrap: anywhere;
}

.problem .hint {
  margin: 4px 0 0;
  opacity: 0.8;
}

.problem button {
  display: block;
  margin-top: 8px;
}
.empty {
  padding: 48px 0;
  color: var(--faint);
  text-align: center;
}

button,
select,
input[type="search"] {
  height: 32px;
  padding: 0 12px;
  border: 1px solid var(--line);
  border-radius: 8px;
  background: transparent;
  color: inherit;
  font: inherit;
  font-size: 13px;
  white-space: nowrap;
}
input[type="search"] {
  flex: 1;
  min-width: 120px;
}
input[type="checkbox"] {
  flex: none;
  margin: 0;
  accent-color: var(--accent);
}
select {
  max-width: 190px;
  padding: 0 6px;
  text-overflow: ellipsis;
}
option {
  background: var(--ground);
}
button {
  cursor: pointer;
}
button:hover {
  background: var(--hover);
}
button:disabled {
  opacity: 0.45;
  cursor: default;
}
button.primary {
  border-color: transparent;
  background: var(--text);
  color: var(--ground);
}
button.danger {
  border-color: var(--bad);
  color: var(--bad);
}
button.quiet {
  border-color: transparent;
  color: var(--soft);
}
[role="switch"] {
  flex: none;
  width: 34px;
  height: 20px;
  padding: 2px;
  border: 0;
  border-radius: 10px;
}
[role="switch"],
[role="switch"]:hover {
  background: color-mix(in srgb, var(--faint) 45%, transparent);
}
[role="switch"]::before {
  content: "";
  display: block;
  width: 16px;
  height: 16px;
  border-radius: 50%;
  background: #fff;
  transition: translate 0.12s;
}
[role="switch"][aria-checked="true"] {
  background: var(--accent);
}
[role="switch"][aria-checked="true"]::before {
  translate: 14px;
}

h3 {
  margin: 4px 0 8px;
  padding-left: 13px;
  font-size: 13px;
  font-weight: 600;
  white-space: nowrap;
}
h3 span {
  overflow: hidden;
  color: var(--faint);
  font-weight: 400;
  text-overflow: ellipsis;
}
section ul {
  display: grid;
  grid-template-columns: repeat(auto-fill, minmax(260px, 1fr));
  gap: 10px;
  margin: 0 0 20px;
  padding: 0;
}
.card {
  display: flex;
  flex-direction: column;
  gap: 4px;
  min-width: 0;
  padding: 10px 12px 6px;
  border: 1px solid var(--line);
  border-radius: 12px;
}
.card .name {
  flex: 1;
  height: 24px;
  padding: 0;
  overflow: hidden;
  border: 0;
  background: none;
  font-size: 14px;
  font-weight: 600;
  text-align: left;
  text-overflow: ellipsis;
}
.card .name:hover {
  color: var(--accent);
}
.card.off .name,
.card.off .about {
  color: var(--faint);
}
.about {
  display: -webkit-box;
  margin: 0;
  overflow: hidden;
  color: var(--soft);
  font-size: 13px;
  -webkit-box-orient: vertical;
  -webkit-line-clamp: 2;
  overflow-wrap: anywhere;
}
.badges p {
  margin: 2px 0 0;
  color: var(--soft);
  font-size: 12px;
  overflow-wrap: anywhere;
}
.badge {
  margin-right: 6px;
  padding: 1px 6px;
  border-radius: 5px;
  background: color-mix(in srgb, currentColor 14%, transparent);
  color: var(--accent);
  white-space: nowrap;
}
.badge.invalid {
  color: var(--bad);
}
.badge.shadowed,
.badge.modified {
  color: var(--warn);
}
.card footer {
  gap: 6px;
  margin-top: auto;
  color: var(--faint);
  font-size: 12px;
  white-space: nowrap;
}
.card footer label {
  gap: 4px;
}
.card footer button {
  height: 24px;
  margin-right: -6px;
  padding: 0 6px;
  color: inherit;
  font-size: 12px;
}
.cost {
  flex: 1;
}

dialog {
  width: min(440px, 92vw);
  max-height: 84vh;
  padding: 20px;
  border: 1px solid var(--line);
  border-radius: 16px;
  background: var(--ground);
  color: inherit;
  box-shadow: 0 12px 40px #0004;
}
dialog[open] {
  display: flex;
  flex-direction: column;
  gap: 14px;
}
dialog:has(table) {
  width: min(760px, 92vw);
}
dialog::backdrop {
  background: #0006;
}
dialog footer {
  flex-wrap: wrap;
  justify-content: flex-end;
}
dialog footer label {
  color: var(--soft);
  font-size: 13px;
}
dialog footer:has(label) .primary {
  margin-left: auto;
}
.content {
  margin: -4px;
  padding: 4px;
  overflow: auto;
}
.content > p {
  margin: 0;
}
table {
  width: 100%;
  margin-bottom: 12px;
  border-collapse: collapse;
  font-size: 13px;
}
th,
td {
  padding: 6px 10px;
  border: 1px solid var(--line);
  text-align: left;
  vertical-align: top;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}
th {
  background: var(--raised);
  color: var(--soft);
  font-weight: 500;
}
th[scope="row"] {
  width: 1%;
  white-space: nowrap;
}
pre {
  margin: 8px 0;
  padding: 10px 12px;
  overflow: auto;
  border-radius: 8px;
  background: var(--raised);
  font-size: 12px;
}
:not(pre) > code {
  padding: 1px 4px;
  border-radius: 4px;
  background: var(--raised);
  font-size: 12px;
}
.added {
  color: var(--good);
}
.removed {
  color: var(--bad);
}
summary {
  color: var(--soft);
  cursor: pointer;
}
article {
  margin-bottom: 16px;
  overflow-wrap: anywhere;
}
article :is(h1, h2, h3, h4) {
  display: block;
  margin: 16px 0 6px;
  padding: 0;
  font-size: 15px;
  white-space: normal;
}
article h1 {
  font-size: 17px;
}
article a {
  color: var(--accent);
}
article blockquote {
  margin: 8px 0;
  padding-left: 12px;
  border-left: 3px solid var(--line);
  color: var(--soft);
}
`;

  // src/strings.js
  var en = {
    title: "Skills",
    summary: "dsh offers {offered} skills, about {tokens} tokens in every request.",
    search: "Search skills",
    project: "Project",
    add: "Add .zip",
    addTo: "Add {file} to",
    replace: "Replace",
    tooLarge: "{file} is over 200 MiB. Leave out what the skill does not need.",
    drop: "Drop a .zip to add its skills",
    undo: "Undo",
    undoRun: "Undo “{command}”",
    pending: "The manifest has changes that are not applied ({count}).",
    review: "Review",
    repair: "Repair",
    pendingTitle: "Pending changes",
    apply: "Apply",
    selected: "{count} selected",
    select: "Select {name}",
    selectAll: "Select all in {scope}",
    enable: "Turn on",
    disable: "Turn off",
    clear: "Clear",
    switch: "Turn {name} on or off",
    offHere: "Off in this project",
    tokens: "{count} tokens",
    delete: "Delete",
    deleteName: "Delete {name}",
    deleteQuestion: "Delete {name}?",
    deleteExplained: "It leaves the manifest and dsh. Its source stays, and Undo brings it back.",
    move: "Move",
    copy: "Copy",
    destination: "Move or copy to",
    cancel: "Cancel",
    close: "Close",
    files: "Files",
    path: "Path",
    origin: "Origin",
    because: "Decided by",
    more: "Show more",
    empty: "No skills yet. Add a .zip, or ask dsh to create one.",
    noMatch: "No skill matches.",
    unreachable: "dsh-skills does not answer: {error}",
    retry: "Try again",
    oldDsh: "This panel needs dsh 0.1.5 or later. Upgrade dsh, or run `dsh-skills ui` for the same panel.",
    done: "Done: {changes}",
    unchanged: "Nothing had to change.",
    edited: "Edited here: {files}",
    modified: "modified",
    manual: "manual",
    shadowed: "shadowed",
    invalid: "invalid",
    workspace: "This project",
    "workspace-agents": "This project, all agents",
    global: "Global",
    agents: "All agents",
    bundled: "Bundled",
    plugin: "From dsh and its plugins",
    "copy-to": "Other agents",
    "did-install": "installed",
    "did-update": "updated",
    "did-restore": "restored",
    "did-adopt": "adopted",
    "did-forget": "forgotten",
    "did-remove": "removed",
    "did-enable": "turned on",
    "did-disable": "turned off",
    "did-repair": "repaired",
    "did-capture": "captured"
  };
  var zh = {
    title: "技能",
    summary: "dsh 提供 {offered} 个技能，每次请求约 {tokens} 个 token。",
    search: "搜索技能",
    project: "项目",
    add: "添加 .zip",
    addTo: "将 {file} 添加到",
    replace: "替换",
    tooLarge: "{file} 超过 200 MiB，请去掉技能不需要的内容。",
    drop: "松开即可添加 .zip 中的技能",
    undo: "撤销",
    undoRun: "撤销“{command}”",
    pending: "清单中有尚未应用的更改（{count} 项）。",
    review: "查看",
    repair: "修复",
    pendingTitle: "待应用的更改",
    apply: "应用",
    selected: "已选 {count} 个",
    select: "选择 {name}",
    selectAll: "全选{scope}",
    enable: "启用",
    disable: "停用",
    clear: "取消选择",
    switch: "启用或停用 {name}",
    offHere: "在此项目中停用",
    tokens: "{count} 个 token",
    delete: "删除",
    deleteName: "删除 {name}",
    deleteQuestion: "删除 {name}？",
    deleteExplained: "它将从清单和 dsh 中移除。来源不会被删除，撤销即可恢复。",
    move: "移动",
    copy: "复制",
    destination: "移动或复制到",
    cancel: "取消",
    close: "关闭",
    files: "文件",
    path: "路径",
    origin: "来源",
    because: "取决于",
    more: "显示更多",
    empty: "还没有技能。添加一个 .zip，或让 dsh 创建一个。",
    noMatch: "没有匹配的技能。",
    unreachable: "dsh-skills 没有响应：{error}",
    retry: "重试",
    oldDsh: "此面板需要 dsh 0.1.5 或更新版本。请升级 dsh，或运行 `dsh-skills ui` 打开同样的面板。",
    done: "完成：{changes}",
    unchanged: "无需更改。",
    edited: "本地修改：{files}",
    modified: "已修改",
    manual: "仅手动",
    shadowed: "被遮蔽",
    invalid: "无效",
    workspace: "此项目",
    "workspace-agents": "此项目（所有 agent）",
    global: "全局",
    agents: "所有 agent",
    bundled: "内置",
    plugin: "来自 dsh 及其插件",
    "copy-to": "其他 agent",
    "did-install": "已安装",
    "did-update": "已更新",
    "did-restore": "已恢复",
    "did-adopt": "已接管",
    "did-forget": "已停止管理",
    "did-remove": "已移除",
    "did-enable": "已启用",
    "did-disable": "已停用",
    "did-repair": "已修复",
    "did-capture": "已保存"
  };
  var STRINGS = { en, zh };
  function translator(lang) {
    const numbers = new Intl.NumberFormat(lang);
    return (key, values = {}) => STRINGS[lang][key].replace(/\{(\w+)\}/g, (_, name) => {
      const value = values[name] ?? "";
      return typeof value === "number" ? numbers.format(value) : value;
    });
  }

  // src/panel.js
  var PAGE_SIZE = 48;
  var UPLOAD_BYTES = 200 * 2 ** 20;
  function base64(file) {
    return new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(file);
    });
  }
  function mount(container, host) {
    const t = translator(host.lang);
    const frame = container.appendChild(el("div", { lang: host.lang === "zh" ? "zh-CN" : "en" }));
    const root = frame.attachShadow({ mode: "open" });
    const stage = { root, t };
    let state;
    let project = null;
    const selection = /* @__PURE__ */ new Set();
    let limit = PAGE_SIZE;
    let asked = 0;
    let queue = Promise.resolve();
    const call = (request) => host.call({ lang: host.lang, project, ...request }).catch((error) => ({ problem: { code: "unreachable", message: t("unreachable", { error: String(error) }) } }));
    const remedies = { review, repair: () => change({ method: "repair" }) };
    const problemLine = (problem) => problemBox(problem, problem.button && button(t(problem.button), remedies[problem.button]));
    function tell({ value, problem }) {
      if (problem) return status.replaceChildren(problemLine(problem));
      const { changes, problems, notes } = value;
      const named = changes.slice(0, 3).map((change2) => `${change2.name} ${t(`did-${change2.action}`)}`);
      const list2 = named.join(", ") + (changes.length > named.length ? ` (+${changes.length - named.length})` : "");
      const summary2 = list2 ? t("done", { changes: list2 }) : t("unchanged");
      status.replaceChildren(...[summary2, ...notes].map((line) => el("div", {}, line)), ...problems.map(problemLine));
    }
    function change(request) {
      const answer = queue.then(() => call(request));
      queue = answer.then(tell);
      queue.then(() => refresh(true));
      return answer;
    }
    async function refresh(force = false) {
      const turn = ++asked;
      const { value, problem } = await call({ method: "state", since: force ? null : state?.revision ?? null });
      if (turn !== asked) return;
      if (value) state = value;
      if (value) project = value.project;
      if (problem)
        notices.replaceChildren(
          problemLine(problem),
          button(t("retry"), () => refresh())
        );
      else if (value || notices.childElementCount > 0) draw();
    }
    const scopes = () => (state?.roots ?? []).map(({ scope }) => scope).filter(
      (scope) => scope !== "bundled" && scope !== "plugin" && (project !== null || !scope.startsWith("workspace"))
    );
    const actions = {
      async flip(skills, on, here) {
        const cards = skills.map(({ name, scope, masked_in }) => ({ name, scope, masked_in }));
        const { value } = await change({ method: "switch", on, here, skills: cards });
        if (value?.problems.length !== 0) return;
        for (const skill of skills) Object.assign(skill, here ? { off_here: !on } : { on });
        draw();
      },
      select(skills, chosen) {
        for (const skill of skills) selection[chosen ? "add" : "delete"](idOf(skill));
        draw();
      },
      async open({ name, scope }) {
        const answer = await call({ method: "show", name, scope });
        if (answer.problem) return tell(answer);
        const { choice, to } = await showDetails(
          stage,
          answer.value,
          scopes().filter((other) => other !== scope)
        );
        if (choice) change({ method: "relocate", name, scope, to, keep: choice === "copy" });
      },
      remove: async ({ name, scope }) => await askDelete(stage, name) && change({ method: "remove", name, scope })
    };
    async function upload(files) {
      for (const file of files) {
        if (file.size > UPLOAD_BYTES)
          return tell({ problem: { code: "limit", message: t("tooLarge", { file: file.name }) } });
        const scope = await askScope(stage, file.name, scopes());
        if (!scope) return;
        const request = { method: "add", file_name: file.name, data: await base64(file), scope, replace: false };
        const { problem } = await change(request);
        const isReplaceable = problem?.code === "exists" || problem?.code === "conflict";
        if (isReplaceable && await askReplace(stage, problem)) await change({ ...request, replace: true });
      }
    }
    async function review() {
      const answer = await call({ method: "diff" });
      if (answer.problem) tell(answer);
      else if (await askApply(stage, answer.value)) change({ method: "apply", plan: answer.value.plan });
    }
    const selected = () => (state?.skills ?? []).filter((skill) => selection.has(idOf(skill)));
    function showUpTo(next) {
      limit = next;
      draw();
    }
    const summary = el("p", { className: "summary" });
    const search = el("input", {
      type: "search",
      placeholder: t("search"),
      ariaLabel: t("search"),
      oninput: () => showUpTo(PAGE_SIZE)
    });
    const projects = el("select", { ariaLabel: t("project"), hidden: true });
    projects.onchange = () => {
      project = projects.value;
      refresh(true);
    };
    const picker = el("input", { type: "file", accept: ".zip,.skill,.gz,.tgz,.md", multiple: true, hidden: true });
    picker.onchange = () => {
      upload([...picker.files ?? []]);
      picker.value = "";
    };
    const undo = Object.assign(
      button(t("undo"), () => change({ method: "undo" })),
      { disabled: true }
    );
    const count = el("span");
    const bulk = el("div", { className: "bar", hidden: true }, count);
    bulk.append(
      button(t("enable"), () => actions.flip(selected(), true, false)),
      button(t("disable"), () => actions.flip(selected(), false, false)),
      button(t("clear"), () => actions.select(selected(), false), "quiet")
    );
    const waiting = el("span");
    const pending = el(
      "div",
      { className: "bar pending", hidden: true },
      waiting,
      button(t("review"), review),
      button(t("apply"), () => change({ method: "apply", plan: null }), "primary")
    );
    const [notices, status, empty] = [
      el("div"),
      el("div", { role: "status" }),
      el("p", { className: "empty", hidden: true })
    ];
    const list = createList(t, actions);
    const more = Object.assign(
      button(t("more"), () => showUpTo(limit + PAGE_SIZE)),
      { hidden: true }
    );
    const nearEnd = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && more.click());
    nearEnd.observe(more);
    function draw() {
      if (!state) return;
      const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
      const matches = state.skills.filter(
        (skill) => words.every((word) => `${skill.name} ${skill.description}`.toLowerCase().includes(word))
      );
      summary.textContent = t("summary", { offered: state.offered, tokens: state.tokens });
      if (projects.length !== state.projects.length || projects.value !== (project ?? "")) {
        projects.replaceChildren(
          ...state.projects.map(({ path, label }) => el("option", { value: path, selected: path === project }, label))
        );
      }
      projects.hidden = state.projects.length === 0;
      Object.assign(undo, {
        disabled: state.undo === null,
        title: state.undo ? t("undoRun", { command: state.undo }) : ""
      });
      pending.hidden = state.pending === 0;
      waiting.textContent = t("pending", { count: state.pending });
      bulk.hidden = selected().length === 0;
      count.textContent = t("selected", { count: selected().length });
      notices.replaceChildren(...present(state.problems.map(problemLine)));
      more.hidden = !list.draw(state, matches, limit, selection);
      Object.assign(empty, { hidden: matches.length > 0, textContent: t(state.skills.length > 0 ? "noMatch" : "empty") });
    }
    const tools = el(
      "div",
      { className: "tools" },
      search,
      projects,
      undo,
      button(t("add"), () => picker.click(), "primary"),
      picker
    );
    const main = el(
      "main",
      {},
      el("h2", {}, t("title")),
      summary,
      el("div", { className: "top" }, tools, bulk, status),
      pending,
      notices,
      list.element,
      more,
      empty
    );
    main.dataset.drop = t("drop");
    for (
      const type of
      /** @type {const} */
      ["dragenter", "dragover", "dragleave", "drop"]
    ) {
      main.addEventListener(type, (event) => {
        event.preventDefault();
        event.stopPropagation();
        main.classList.toggle("dropping", type === "dragenter" || type === "dragover");
        if (type === "drop") upload([...event.dataTransfer?.files ?? []]);
      });
    }
    root.append(el("style", {}, panel_default), main);
    refresh();
    const unsubscribe = host.subscribe(() => refresh());
    return () => {
      asked++;
      unsubscribe();
      call({ method: "close" });
      nearEnd.disconnect();
      frame.remove();
    };
  }

  // plugin/client.js
  window.__ModuleLoader__.load({
    id: "dsh-skills",
    factory(load) {
      const { createElement, useEffect, useRef, useSyncExternalStore } = load("react");
      return {
        inject: ["slots", "connection", "locale"],
        /** @param {any} ctx dsh's client context. */
        apply(ctx) {
          const language = () => ctx.locale.getSnapshot().active.startsWith("zh") ? "zh" : "en";
          const onLanguage = (listener) => ctx.locale.subscribe(listener);
          async function call(request, signal) {
            try {
              const result = await ctx.connection.rpc.call("/api", "dsh-skills/call", request, signal);
              if (!result.ok) throw new Error(result.error.message);
              return result.value;
            } catch (error) {
              if (!/HTTP 40[45]/.test(String(error))) throw error;
              return { problem: { code: "plugin", message: translator(language())("oldDsh") } };
            }
          }
          const listeners = /* @__PURE__ */ new Set();
          ctx.effect(
            () => followChanges(call, (isCatalog) => {
              if (isCatalog) ctx.emit("connection/reset");
              for (const listener of listeners) listener();
            })
          );
          function subscribe(listener) {
            listeners.add(listener);
            return () => listeners.delete(listener);
          }
          function Section() {
            const container = useRef(null);
            const lang = useSyncExternalStore(onLanguage, language);
            useEffect(() => mount(container.current, { lang, call, subscribe }), [lang]);
            return createElement("div", { ref: container });
          }
          const section = {
            name: "settings.section",
            id: "dsh-skills",
            order: 17,
            label: () => translator(language())("title")
          };
          ctx.slots.inject("settings.section", () => ctx.slots.register(section, Section));
        }
      };
    }
  });
})();
