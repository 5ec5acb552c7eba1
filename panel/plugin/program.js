// Finds the native program that belongs to this copy of the package.

import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'

// Windows on Arm runs the x64 program.
const PLATFORM = process.platform === 'win32' ? 'win32-x64' : `${process.platform}-${process.arch}`
const FILE = process.platform === 'win32' ? 'dsh-skills.exe' : 'dsh-skills'

/**
 * A complete tarball carries the program. From a registry, it comes in an optional dependency.
 * @returns {string | undefined} Nothing if the program is missing.
 */
export function findProgram() {
  const carried = fileURLToPath(new URL(`./programs/${PLATFORM}/${FILE}`, import.meta.url))
  if (existsSync(carried)) return carried
  try {
    return createRequire(import.meta.url).resolve(`dsh-skills-${PLATFORM}/${FILE}`)
  } catch {
    return undefined
  }
}

/** @param {import('../src/types.js').Lang} lang */
export function missingProgram(lang) {
  return lang === 'zh'
    ? `缺少适用于 ${PLATFORM} 的 dsh-skills 程序。请移除 dsh-skills 后重新安装，且不要跳过可选依赖。`
    : `The dsh-skills program for ${PLATFORM} is missing. Remove dsh-skills and install it again, with its optional dependencies.`
}

/**
 * @param {import('../src/types.js').Lang} lang
 * @param {string} cause
 */
export function failedProgram(lang, cause) {
  return lang === 'zh'
    ? `dsh-skills 程序意外停止（${cause}）。请重试；如果仍然失败，请移除 dsh-skills 后重新安装。`
    : `The dsh-skills program stopped (${cause}). Try again, and if it keeps failing, remove dsh-skills and install it again.`
}
