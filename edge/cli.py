"""The `tilegate` command: finds the subcommand, and loads only that one."""

import argparse
import io
import os
import sys
from importlib import import_module

from edge.files.memory import lacks_memory
from edge.terms.errors import TilegateError

# Each module has `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "demo": ("training.commands.demo", "draw synthetic tiles, train on them and run a virtual belt"),
    "train": ("training.commands.train", "train a model on labelled pictures or a table of features"),
    "evaluate": ("training.commands.evaluate", "measure a model on new labelled tiles"),
    "mark": ("training.commands.mark", "mark the defects on a folder of pictures, in a browser"),
    "classify": ("edge.commands.classify", "judge a picture, a folder or a table"),
    "info": ("edge.commands.info", "show what a model measures and how well it did"),
    "shade": ("edge.commands.shade", "learn shade lots from reference tiles, and add them to a model"),
    "simulate": ("edge.commands.simulate", "sort a folder of pictures on a virtual belt"),
    "config": ("edge.commands.config", "print a configuration to start from, or check one"),
    "run": ("edge.commands.run", "inspect and sort tiles until stopped"),
    "status": ("edge.commands.status", "show the running line's state, counts and alarms"),
    "recipe": ("deploy.commands.recipe", "list, switch, change, copy or export the line's products"),
    "acknowledge": ("edge.commands.acknowledge", "clear a fault, so that the belt can start again"),
    "trial": ("edge.commands.trial", "judge and record tiles without moving a gate"),
    "password": ("edge.commands.password", "give an operator a password for the console"),
    "outputs-off": ("edge.commands.outputs_off", "drive every output to its idle level"),
    "journal": ("edge.commands.journal", "sum up or export what the line has done"),
    "replay": ("edge.commands.replay", "judge recorded tiles again, by their own model or another"),
    "calibrate": ("edge.commands.calibrate", "measure the light, the lens, the scale and the belt"),
    "capture": ("edge.commands.capture", "collect training pictures from the line"),
    "deploy": ("deploy.command", "install on a Raspberry Pi, and push models to it"),
    "doctor": ("deploy.commands.doctor", "check the device, its wiring and its model"),
}


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="tilegate", description="Inspect tiles and sort them on a belt.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, (module_name, summary) in COMMANDS.items():
            subparser = subparsers.add_parser(name, help=summary, description=summary)
            if words[:1] == [name]:
                module = import_module(module_name)
                module.add_arguments(subparser)
        args = parser.parse_args(words)
        status: int = module.run(args)
        sys.stdout.flush()
        return status
    except ModuleNotFoundError as error:
        if not COMMANDS[words[0]][0].startswith("training."):
            raise
        return _fail(
            f"`{words[0]}` needs the workstation's libraries, and {error.name} is missing. "
            "Install tilegate with its `train` extra: pip install '.[train]' in the source folder."
        )
    except TilegateError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}. Check the path, its rights and the free space.")
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not lacks_memory(error):
            raise
        return _fail(
            "There is not enough memory. Give fewer or smaller pictures or rows, or allow more memory."
        )


def _fail(message: str) -> int:
    print(f"tilegate: {message}", file=sys.stderr)
    return 1
