#!/usr/bin/env node

// plugin/command.js
import { spawn } from "node:child_process";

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

// plugin/command.js
function fail(message) {
  console.error(message(new Intl.DateTimeFormat().resolvedOptions().locale.startsWith("zh") ? "zh" : "en"));
  process.exit(1);
}
function run(program2) {
  const child = spawn(program2, process.argv.slice(2), { stdio: "inherit" });
  for (
    const signal of
    /** @type {const} */
    ["SIGINT", "SIGTERM", "SIGHUP"]
  ) {
    process.on(signal, () => process.platform === "win32" || child.kill(signal));
  }
  child.on("error", (error) => fail((lang) => failedProgram(lang, error.message)));
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}
var program = findProgram();
if (program) run(program);
else fail(missingProgram);
