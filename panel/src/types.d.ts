// The shapes that the program sends; `src/panel/api.rs` is their source.

export type Lang = 'en' | 'zh'
export type Scope = 'workspace' | 'workspace-agents' | 'global' | 'agents' | 'bundled' | 'plugin'
export type Action = 'install' | 'update' | 'restore' | 'adopt' | 'remove' | 'enable' | 'disable' | 'repair' | 'capture'

export interface Problem {
  code: string
  message: string
  excerpt?: string | null
}

export interface Skill {
  name: string
  description: string
  scope: Scope
  path: string
  status: 'active' | 'manual' | 'disabled' | 'shadowed' | 'invalid'
  tokens: number
  reason: string | null
  masked_in: Scope | null
  on: boolean
  off_here: boolean
  modified: string[] | null
}

export interface State {
  revision: string
  project: string | null
  projects: { path: string; label: string }[]
  roots: { scope: Scope; label: string }[]
  skills: Skill[]
  offered: number
  tokens: number
  pending: number
  problems: Problem[]
  undo: string | null
}

export interface Details extends Skill {
  origin: string | null
  frontmatter: { key: string; value: string }[]
  body: string
  files: { path: string; size: number }[]
  decided_by: string[]
}

export interface Report {
  changes: { action: Action; scope: Scope | 'copy-to'; name: string; detail: string; flags: string[] }[]
  problems: Problem[]
  notes: string[]
  diff: string | null
}

// biome-ignore lint/suspicious/noExplicitAny: the value's shape depends on the call.
export type Answer = { value: any; problem?: undefined } | { value?: undefined; problem: Problem }

/** What the page or the plugin gives the panel. */
export interface Host {
  lang: Lang
  call(request: object): Promise<Answer>
  /** Calls `listener` whenever the state may have changed, until the result is called. */
  subscribe(listener: () => void): () => unknown
}

/** Two counts of changes: to anything that the panel shows, and to what dsh offers. */
export interface Revision {
  files: number
  catalog: number
}

declare global {
  interface Window {
    // biome-ignore lint/suspicious/noExplicitAny: dsh lends its own React, untyped.
    __ModuleLoader__: { load(module: { id: string; factory(require: (id: string) => any): object }): void }
  }
}
