//! `--help`, wholly in the user's language and with the commands under headings.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::args::Cli;
use super::language::say;
use super::output::Exit;
use super::stream::Stream;

/// A heading of the main help, and the commands under it.
struct Group {
    en: &'static str,
    zh: &'static str,
    commands: &'static [&'static str],
}

const GROUPS: [Group; 6] = [
    Group { en: "Look at skills:", zh: "查看技能：", commands: &["list", "show", "doctor"] },
    Group {
        en: "Change skills:", zh: "更改技能：", commands: &["add", "remove", "enable", "disable", "move", "copy"]
    },
    Group {
        en: "Work with the manifest:",
        zh: "使用清单：",
        commands: &["init", "import", "plan", "apply", "update", "capture", "merge", "forget", "layer"],
    },
    Group { en: "Go back:", zh: "回退：", commands: &["undo", "history", "gc"] },
    Group {
        en: "Run beside dsh:", zh: "与 dsh 一同运行：", commands: &["plugin", "ui", "mcp", "watch", "service"]
    },
    Group { en: "Shell and editor:", zh: "shell 与编辑器：", commands: &["completions", "man", "schema", "help"] },
];

/// Prints the help that `arguments` ask for. `untranslated` is what clap made of them the first time.
///
/// Translating builds every subcommand, which is too slow for each start, so the arguments are parsed again here.
pub(super) fn print(arguments: &[OsString], untranslated: clap::Error) -> Exit {
    let mut command = Cli::command();
    command.build();
    let help = translate(command).try_get_matches_from(arguments).err().unwrap_or(untranslated);
    // Help that was not asked for, because the command is missing, is an error.
    let is_error = help.use_stderr();
    let stream = if is_error { Stream::Err } else { Stream::Out };
    let has_colour = if is_error { console::colors_enabled_stderr() } else { console::colors_enabled() };
    let text = if has_colour { help.render().ansi().to_string() } else { help.render().to_string() };
    stream.write(&stream.fit(text));
    if is_error { Exit::BadUsage } else { Exit::Done }
}

fn translate(mut command: Command) -> Command {
    if command.get_name() == "help" {
        command = command.about(say("Print a command's help", "显示某个命令的帮助"));
    }
    // clap would wrap without knowing how wide Chinese is, so it is told that the line has no end.
    let command = command.term_width(0).mut_args(translate_argument).mut_subcommands(translate);
    let template = template(&command);
    command.help_template(template)
}

fn template(command: &Command) -> String {
    let style = *command.get_styles().get_header();
    let section = |heading: &str, list: &str| format!("\n\n{style}{heading}{style:#}\n{list}");
    let mut template = format!("{{about}}\n\n{style}{}{style:#}{{usage}}", say("Usage: ", "用法："));
    if command.get_name() == "dsh-skills" {
        for group in &GROUPS {
            template += &section(say(group.en, group.zh), &command_list(command, group));
        }
    } else if command.has_subcommands() {
        template += &section(say("Commands:", "命令："), "{subcommands}");
    }
    if command.get_positionals().next().is_some() {
        template += &section(say("Arguments:", "参数："), "{positionals}");
    }
    if command.get_arguments().any(|arg| !arg.is_positional()) {
        template += &section(say("Options:", "选项："), "{options}");
    }
    template + "{after-help}"
}

/// One line for each of a group's commands, aligned with those of the other groups.
fn command_list(program: &Command, group: &Group) -> String {
    let style = *program.get_styles().get_literal();
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for name in group.commands {
        let about = program.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
        lines.push(format!("  {style}{name:width$}{style:#}  {about}"));
    }
    lines.join("\n")
}

/// Rewrites the parts of an argument's help that clap would add in English.
fn translate_argument(arg: Arg) -> Arg {
    let mut help = match arg.get_action() {
        ArgAction::Help => return arg.help(say("Print help", "显示帮助")),
        ArgAction::Version => return arg.help(say("Print the version", "显示版本")),
        action if !action.takes_values() => return arg,
        _ => arg.get_help().map(ToString::to_string).unwrap_or_default(),
    };
    let values: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    if !values.is_empty() {
        help += &format!(" [{}{}]", say("one of: ", "可选："), values.join(", "));
    }
    let defaults: Vec<_> = arg.get_default_values().iter().map(|value| value.to_string_lossy()).collect();
    if !defaults.is_empty() && !arg.is_hide_default_value_set() {
        help += &format!(" [{}{}]", say("default: ", "默认："), defaults.join(", "));
    }
    arg.help(help).hide_possible_values(true).hide_default_value(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_under_one_heading() {
        let mut program = Cli::command();
        program.build();
        let visible = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<_> = visible.map(Command::get_name).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|group| group.commands).copied().collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
