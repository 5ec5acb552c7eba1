// The types that the scripts share. Those of the program's own JSON are generated into `wire.d.ts`.

import type * as wire from './wire.js'

export type { Call, Card, Details, Report, Revision, Scope, State } from './wire.js'

export type Lang = 'en' | 'zh'

/** A problem from the program, or one that a script makes up with only a code and a message. */
export type Problem = Pick<wire.Problem, 'code' | 'message'> & Partial<wire.Problem>

// biome-ignore lint/suspicious/noExplicitAny: the value's shape depends on the call.
export type Answer = { value: any; problem?: undefined } | { value?: undefined; problem: Problem }

/** What the page or the plugin gives the panel. */
export interface Host {
  lang: Lang
  call(request: object): Promise<Answer>
  /** Calls `listener` whenever the state may have changed, until the result is called. */
  subscribe(listener: () => void): () => unknown
}

declare global {
  interface Window {
    // biome-ignore lint/suspicious/noExplicitAny: dsh lends its own React, untyped.
    __ModuleLoader__: { load(module: { id: string; factory(require: (id: string) => any): object }): void }
  }
}
