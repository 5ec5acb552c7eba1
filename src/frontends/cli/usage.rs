//! Words clap's errors of usage in both languages.

use clap::error::{ContextKind, Error, ErrorKind};

use crate::base::t;
use crate::base::text::suggestion;
use crate::{Problem, Text};

/// What is wrong with the arguments, and the nearest thing that would be right.
pub(super) fn problem(error: &Error) -> Problem {
    let get = |kind| error.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
    let arg = get(ContextKind::InvalidArg).unwrap_or_default();
    let value = get(ContextKind::InvalidValue).unwrap_or_default();
    let prior = get(ContextKind::PriorArg).unwrap_or_default();
    let command = get(ContextKind::InvalidSubcommand).unwrap_or_default();
    let message = match error.kind() {
        ErrorKind::InvalidSubcommand => t!("there is no command `{command}`", "没有 `{command}` 命令"),
        ErrorKind::MissingSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            t!("a command is missing", "缺少命令")
        }
        ErrorKind::UnknownArgument => t!("`{arg}` is not expected here", "此处不接受 `{arg}`"),
        ErrorKind::MissingRequiredArgument => t!("`{arg}` is missing", "缺少 `{arg}`"),
        ErrorKind::ArgumentConflict if arg == prior => t!("`{arg}` is given twice", "`{arg}` 重复出现"),
        ErrorKind::ArgumentConflict => t!("`{arg}` can't be used with `{prior}`", "`{arg}` 不能与 `{prior}` 同时使用"),
        ErrorKind::InvalidValue if value.is_empty() => t!("`{arg}` needs a value", "`{arg}` 需要一个值"),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation | ErrorKind::TooManyValues => {
            t!("`{arg}` does not take `{value}`", "`{arg}` 不接受 `{value}`")
        }
        ErrorKind::InvalidUtf8 => t!("an argument is not UTF-8", "有参数不是 UTF-8 编码"),
        kind => Text::raw(kind),
    };
    let message = match std::error::Error::source(error) {
        Some(cause) => message.because(&Text::raw(cause)),
        None => message,
    };
    let near = [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::SuggestedValue];
    let hint = match (near.into_iter().find_map(get), get(ContextKind::ValidValue)) {
        // Of several, clap names the nearest last.
        (Some(near), _) => suggestion(near.rsplit(", ").next().unwrap_or_default()),
        (None, Some(values)) => t!("use one of: {values}", "可选：{values}"),
        (None, None) => t!("add `--help` to see the usage and examples", "加上 `--help` 可查看用法和示例"),
    };
    Problem::new(crate::ErrorKind::Usage, message).hint(hint)
}
