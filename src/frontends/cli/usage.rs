//! What clap itself would say, in both languages: the frame of the help, and errors of usage.

use clap::error::{ContextKind, Error, ErrorKind};
use clap::{Arg, ArgAction, Command};

use super::say;
use crate::base::text::suggestion;
use crate::base::{Problem, Text, t};

/// The command with its help wholly in the user's language. This builds every subcommand, so it is kept
/// for when help is asked for.
pub(super) fn translated(mut command: Command) -> Command {
    command.build();
    frame(command)
}

fn frame(command: Command) -> Command {
    let style = *command.get_styles().get_header();
    let sections = [
        (command.has_subcommands(), say("Commands:", "命令："), "{subcommands}"),
        (command.get_positionals().next().is_some(), say("Arguments:", "参数："), "{positionals}"),
        (command.get_arguments().any(|arg| !arg.is_positional()), say("Options:", "选项："), "{options}"),
    ];
    let mut template = format!("{{about}}\n\n{style}{}{style:#}{{usage}}", say("Usage: ", "用法："));
    for (_, heading, list) in sections.into_iter().filter(|(has_any, ..)| *has_any) {
        template += &format!("\n\n{style}{heading}{style:#}\n{list}");
    }
    let command = match command.get_name() {
        "help" => command.about(say("Print a command's help", "显示某个命令的帮助")),
        _ => command,
    };
    command.help_template(template + "{after-help}").mut_args(argument).mut_subcommands(frame)
}

fn argument(arg: Arg) -> Arg {
    let mut help = match arg.get_action() {
        ArgAction::Help => return arg.help(say("Print help", "显示帮助")),
        ArgAction::Version => return arg.help(say("Print the version", "显示版本")),
        action if !action.takes_values() => return arg,
        _ => arg.get_help().map(ToString::to_string).unwrap_or_default(),
    };
    let values = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let defaults = arg.get_default_values().iter().filter(|_| !arg.is_hide_default_value_set());
    let defaults = defaults.map(|value| value.to_string_lossy().into_owned()).collect();
    let notes: [(_, Vec<_>); 2] = [(say("one of: ", "可选："), values), (say("default: ", "默认："), defaults)];
    for (label, list) in notes.iter().filter(|(_, list)| !list.is_empty()) {
        help += &format!(" [{label}{}]", list.join(", "));
    }
    arg.help(help).hide_possible_values(true).hide_default_value(true)
}

pub(super) fn problem(error: &Error) -> Problem {
    let get = |kind| error.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
    let [arg, value, prior, command] =
        [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::PriorArg, ContextKind::InvalidSubcommand]
            .map(|kind| get(kind).unwrap_or_default());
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
    Problem::new(crate::base::ErrorKind::Usage, message).hint(hint)
}
