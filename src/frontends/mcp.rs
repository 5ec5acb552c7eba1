//! The agent tool as an MCP server: JSON-RPC 2.0 on standard input and output, with one message on each line.

use std::io::{BufRead, Write};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::tool;
use crate::{Engine, ErrorKind, Problem, Result, Text};

/// The revisions of MCP that this server speaks, newest first. They agree on everything that it uses.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// dsh learns of a change from its file watcher, which waits 200 ms for a file to stand still. Answering
/// sooner would let the model's next step run with the old catalog.
const WATCHER_DELAY: Duration = Duration::from_millis(500);

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

/// The part of a response that says how its request went.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Result(Value),
    Error { code: i32, message: String },
}

impl Outcome {
    fn error(code: i32, message: impl ToString) -> Self {
        Self::Error { code, message: message.to_string() }
    }

    fn into_response(self, id: &Value) -> Value {
        #[derive(Serialize)]
        struct Response<'a> {
            jsonrpc: &'static str,
            id: &'a Value,
            #[serde(flatten)]
            outcome: Outcome,
        }
        crate::api::wire::to_value(Response { jsonrpc: "2.0", id, outcome: self })
    }
}

/// Answers requests in the order that they come, until standard input closes.
pub(crate) fn serve(engine: &Engine) -> Result<()> {
    let failed = |error: std::io::Error| Problem::new(ErrorKind::Mcp, Text::raw(error));
    for line in std::io::stdin().lock().split(b'\n') {
        if let Some(response) = answer_line(engine, &line.map_err(failed)?) {
            writeln!(std::io::stdout(), "{response}").map_err(failed)?;
        }
    }
    Ok(())
}

/// Answers one message, or a batch of them.
fn answer_line(engine: &Engine, line: &[u8]) -> Option<Value> {
    if line.trim_ascii().is_empty() {
        return None;
    }
    match serde_json::from_slice(line) {
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            let responses: Vec<_> = batch.iter().filter_map(|message| answer(engine, message)).collect();
            if responses.is_empty() { None } else { Some(responses.into()) }
        }
        Ok(message) => answer(engine, &message),
        Err(error) => Some(Outcome::error(PARSE_ERROR, error).into_response(&Value::Null)),
    }
}

/// Answers a request. Notifications and responses get no answer.
fn answer(engine: &Engine, message: &Value) -> Option<Value> {
    let Some(method) = message["method"].as_str() else {
        if message.get("result").is_some() || message.get("error").is_some() {
            return None;
        }
        return Some(Outcome::error(INVALID_REQUEST, "a request needs a method").into_response(&message["id"]));
    };
    let id = message.get("id")?;
    let params = &message["params"];
    let outcome = match method {
        "initialize" => initialize(params),
        "ping" => Outcome::Result(json!({})),
        "tools/list" => Outcome::Result(json!({
            "tools": [{"name": tool::NAME, "description": tool::DESCRIPTION, "inputSchema": tool::mcp_schema()}],
        })),
        "tools/call" => call_tool(engine, params),
        _ => Outcome::error(METHOD_NOT_FOUND, format!("there is no method {method}")),
    };
    Some(outcome.into_response(id))
}

/// Agrees to the client's revision of the protocol if this server speaks it, and otherwise offers the newest.
fn initialize(params: &Value) -> Outcome {
    let version = VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version).unwrap_or(VERSIONS[0]);
    Outcome::Result(json!({
        "protocolVersion": version,
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "dsh-skills", "version": env!("CARGO_PKG_VERSION")},
    }))
}

/// A call that the tool refuses is a result and not an error of the protocol, so that the model reads why.
fn call_tool(engine: &Engine, params: &Value) -> Outcome {
    if params["name"] != tool::NAME {
        return Outcome::error(INVALID_PARAMS, format!("the only tool is {}", tool::NAME));
    }
    let arguments = &params["arguments"];
    let folder = arguments["workspace"].as_str().filter(|folder| !folder.is_empty());
    let result = |text: &str, is_error: bool| {
        Outcome::Result(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
    };
    match tool::call(engine, arguments, folder) {
        Ok(reply) => {
            if reply.has_changed {
                std::thread::sleep(WATCHER_DELAY);
            }
            result(&reply.text, false)
        }
        Err(reason) => result(&reason, true),
    }
}
