// A stand-in for DeepSeek's Messages API.

import { json } from 'node:stream/consumers'

export const toolResults = (request) =>
  request.messages.flatMap(({ content }) => content).filter((part) => part.type === 'tool_result')

/** Makes the `calls`, each a tool and its arguments, in turn. The agent's requests are added to `requests`. */
export const mockModel = (calls, requests) => async (request, response) => {
  const body = await json(request).catch(() => undefined)
  if (!body?.messages) return response.writeHead(404).end()
  const isAgent = body.tools?.length > 0
  if (isAgent) requests.push(body)
  const step = toolResults(body).length
  const call = isAgent && calls[step]
  const [block, delta] = call
    ? [
        { type: 'tool_use', id: `call-${step}`, name: call[0], input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'done' },
      ]
  const usage = { input_tokens: 100, output_tokens: 5 }
  const events = [
    { type: 'message_start', message: { id: 'm', role: 'assistant', content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ]
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
}
