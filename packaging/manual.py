"""Writes the man page and shell completions from --help: manual.py PROGRAM SHARE_FOLDER."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Option:
    names: list[str]
    value: str
    help: str


@dataclass
class Command:
    name: str
    help: str
    usage: str
    options: list[Option]


def read_commands(program: str) -> list[Command]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([program, *words, "--help"], text=True)

    commands = []
    for name, summary in re.findall(r"^  ([a-z]+) +(.+)$", help_of(), re.M):
        text = help_of(name)
        rows = re.findall(r"^  ([-A-Z]\S*)(?: (\S+))?\s+(.+)$", text, re.M)
        options = [Option(names.split(","), value, help) for names, value, help in rows]
        commands.append(Command(name, summary, re.findall(r"Usage: (.+)", text)[0], options))
    return commands


def flags(command: Command) -> list[tuple[str, Option]]:
    return [(name, one) for one in command.options for name in one.names if name.startswith("-")]


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def man_page(commands: list[Command], version: str) -> str:
    lines = [
        f'.TH GPUWHY 1 "" "{version}"',
        ".SH NAME",
        "gpuwhy \\- what the GPUs are doing, and why a job died or crawled",
        ".SH SYNOPSIS",
        "\n.br\n".join(roff(command.usage) for command in commands),
        ".SH COMMANDS",
    ]
    for command in commands:
        lines += [f".SS {command.name}", roff(command.help + ".")]
        for option in command.options:
            if "--help" not in option.names:
                title = f"\\fB{roff(', '.join(option.names))}\\fR {roff(option.value)}"
                lines += [".TP", title, roff(option.help)]
    lines += [
        ".SH EXIT STATUS",
        "0: done. 1: it could not be done. 2: wrong usage. 3: status found a faulty device, driver",
        "or host. run ends as its job did.",
        ".SH SEE ALSO",
        "The manual in docs/, which the tarball has under share/doc/gpuwhy.",
    ]
    return "\n".join(lines) + "\n"


def bash_completion(commands: list[Command]) -> str:
    cases = "".join(
        f"    {command.name}) words='{' '.join(name for name, _ in flags(command))}' ;;\n"
        for command in commands
    )
    return f"""_gpuwhy() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words i
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] || continue
    ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  done
  case ${{COMP_WORDS[1]}} in
{cases}  esac
  if ((COMP_CWORD == 1)); then
    words='{" ".join(command.name for command in commands)} --help --version'
  elif [[ $word != -* ]]; then
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _gpuwhy gpuwhy
"""


def zsh_completion(commands: list[Command]) -> str:
    def specification(name: str, option: Option) -> str:
        action = {"DIR": "_files -/", "FILE": "_files", "OUT": "_files"}.get(option.value, " ")
        value = f":{option.value.replace(':', ' ')}:{action}" if option.value else ""
        return shlex.quote(f"{name}[{option.help}]{value}")

    def case(command: Command) -> str:
        options = " ".join(specification(*flag) for flag in flags(command))
        return f"  {command.name}) _arguments -S {options} '*:file:_files' ;;\n"

    names = " ".join(shlex.quote(f"{command.name}:{command.help}") for command in commands)
    return f"""#compdef gpuwhy
if ((CURRENT == 2)); then
  local -a subcommands=({names})
  _describe command subcommands
  return
fi
local dashes=$words[(i)--]
if ((dashes < CURRENT)); then
  shift dashes words
  ((CURRENT -= dashes))
  _normal
  return
fi
shift words
((CURRENT--))
case $words[1] in
{"".join(map(case, commands))}esac
"""


def main() -> None:
    program, share = sys.argv[1:]
    commands = read_commands(program)
    version = subprocess.check_output([program, "--version"], text=True).strip()
    for path, text in (
        ("bash-completion/completions/gpuwhy", bash_completion(commands)),
        ("zsh/site-functions/_gpuwhy", zsh_completion(commands)),
        ("man/man1/gpuwhy.1", man_page(commands, version)),
    ):
        Path(share, path).parent.mkdir(parents=True, exist_ok=True)
        Path(share, path).write_text(text)


if __name__ == "__main__":
    main()
