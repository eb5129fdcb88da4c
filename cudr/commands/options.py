"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError


def positive(text: str | int) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_endpoint_options(parser: ArgumentParser, required: bool) -> None:
    add, otherwise = parser.add_argument, "" if required else "; default: run --model here"
    text = f"an OpenAI-compatible server{otherwise}"
    add("--endpoint", required=required, metavar="URL", help=text)
    add("--key-variable", default="OPENAI_API_KEY", metavar="NAME", help="holds the endpoint's key")
    add("--concurrency", type=positive, default=8, metavar="N", help="requests at a time (8)")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that were edited, are your own, or are from another job",
    )
