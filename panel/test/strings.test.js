import assert from 'node:assert/strict'
import { test } from 'node:test'
import { STRINGS } from '../src/strings.js'

test('neither language lacks a key or a placeholder', () => {
  const shape = (strings) => Object.entries(strings).map(([key, text]) => [key, (text.match(/\{\w+\}/g) ?? []).sort()])
  assert.deepEqual(shape(STRINGS.zh), shape(STRINGS.en))
  for (const text of Object.values(STRINGS.zh)) assert.match(text, /\p{Script=Han}/u)
})
