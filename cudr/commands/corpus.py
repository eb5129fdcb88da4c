"""`cudr corpus download` and `cudr corpus build`."""

import argparse
from pathlib import Path

from cudr.commands.options import add_endpoint_options, add_overwrite, positive
from cudr.errors import InputError
lazy from cudr.console import print_table, say
lazy from cudr.discourse.build import summary_tables as corpus_tables
lazy from cudr.discourse.build.records import Sampling, Writer, build_records
lazy from cudr.discourse.build.summary import sample_path, summarise, summary_path, write_build
lazy from cudr.discourse.readers.downloads import SOURCE, cache_folder, download_corpora
lazy from cudr.discourse.readers.sources import read_sources
lazy from cudr.discourse.writers.counterfactuals import CachedWriter
lazy from cudr.discourse.writers.endpoint import EndpointModel
lazy from cudr.discourse.writers.local import LocalModel
lazy from cudr.files.jobs import Job
lazy from cudr.files.ownership import Outputs


def main(args: list[str]) -> None:
    options = _parser().parse_args(args)
    if options.action == "download":
        _download(options)
    else:
        _build(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cudr corpus", description="Download discourse corpora and build CuDR data from them."
    )
    actions = parser.add_subparsers(dest="action", required=True)
    download = actions.add_parser("download", help="fetch GUM and STAC; run again to resume")
    add = download.add_argument
    add("--out", type=Path, metavar="DIR", help="default: corpora/ in $CUDR_CACHE or ~/.cache/cudr")
    add("--source", metavar="URL", help="a mirror of raw.githubusercontent.com")
    add_overwrite(download)

    build = actions.add_parser("build", help="write CuDR data from corpora")
    add = build.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="files or folders; default: download")
    add("--out", type=Path, required=True, metavar="FILE.jsonl", help="the corpus to write")
    add("--max-originals", type=positive, default=50, metavar="N", help="a relation (50)")
    add("--min-originals", type=positive, default=20, metavar="N", help="drop rarer ones (20)")
    add("--seed", type=int, default=0, help="of the samples (0)")
    add("--model", metavar="NAME", help="write counterfactuals with it; default: the shipped ones")
    add_endpoint_options(build, required=False)
    add_overwrite(build)
    return parser


def _download(options: argparse.Namespace) -> None:

    folder = download_corpora(options.out, options.source or SOURCE, options.overwrite)
    say(f"The corpora are in {folder}.")


def _build(options: argparse.Namespace) -> None:

    out: Path = options.out
    if out.suffix.lower() != ".jsonl" or out.is_dir():
        raise InputError(f"--out {out} must name a file that ends in .jsonl.")
    if options.endpoint and not options.model:
        raise InputError("--endpoint needs --model, the name under which the server knows it.")
    names = [sample_path(out).name, summary_path(out).name, out.name]
    outputs = Outputs(out.parent, names, _build_job(options), options.overwrite)
    outputs.check()
    reading = read_sources(options.paths or [download_corpora()])
    sampling = Sampling(options.max_originals, options.min_originals, options.seed)
    build = build_records(reading, sampling, _writer(options) if options.model else None)
    summary = summarise(reading, build, sampling, options.model or "shipped with cudr")

    for message in corpus_tables.warnings(summary):
        say(f"warning: {message}")
    print_table(*corpus_tables.filter_table(summary))
    if not build.records:
        raise InputError(
            "No original is left; the table shows why. --min-originals keeps rare relations, and "
            "--model writes counterfactuals for texts that have none shipped."
        )
    with outputs.writing() as scratch:
        write_build(scratch / out.name, build.records, summary)
    print_table(*corpus_tables.shortcut_table(summary))
    print_table(*corpus_tables.size_table(summary))
    say(f"Wrote {out} and {summary_path(out).name}. Please check {sample_path(out).name} by eye.")


def _build_job(options: argparse.Namespace) -> Job:
    """The options that decide a build's result, but for the endpoint, which may hold a secret."""
    ignored = ("action", "out", "overwrite", "endpoint", "key_variable", "concurrency")
    settings = {name: value for name, value in vars(options).items() if name not in ignored}
    return {"command": "corpus build", **settings}


def _writer(options: argparse.Namespace) -> Writer:

    replies = cache_folder() / "replies"
    replies.mkdir(parents=True, exist_ok=True)  # fails before anything is paid for
    if options.endpoint:
        settings = options.endpoint, options.model, options.key_variable, options.concurrency
        return CachedWriter(EndpointModel(*settings), replies)

    return CachedWriter(LocalModel(options.model, options.concurrency), replies)
