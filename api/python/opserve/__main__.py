"""python -m opserve export HUB_ID_OR_FOLDER"""

import argparse
import sys
from pathlib import Path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m opserve")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "Writes a Hugging Face encoder as a model file, with its tokenizer beside it."
    export = commands.add_parser("export", help=summary, description=summary)
    export.add_argument("source", metavar="HUB_ID_OR_FOLDER")
    where = "a .safetensors file, or a folder for NAME.safetensors (default: models)"
    export.add_argument("path", nargs="?", type=Path, metavar="PATH", help=where)
    export.add_argument(
        "-o", "--output", type=Path, default=Path("models"), help="the same as PATH"
    )
    return parser.parse_args()


def report(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


def main() -> None:
    arguments = parse_arguments()
    path = arguments.path or arguments.output
    if path.suffix != ".safetensors":
        path /= f"{Path(arguments.source).resolve().name}.safetensors"
    report("importing PyTorch")
    try:
        from .exporting import ExportError
        from .exporting.hub import export_hub_model
    except ImportError as error:
        sys.exit(f"exporting needs {error.name}; install this package with its `export` extra")
    try:
        written = export_hub_model(arguments.source, path, report)
    except (ExportError, OSError, ValueError) as error:
        sys.exit(f"cannot export {arguments.source}: {error}")
    print(*written, sep="\n")
    report(f"serve it with `opserve --models {path.parent}`, at POST /models/{path.stem}")


if __name__ == "__main__":
    main()
