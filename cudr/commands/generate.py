"""`cudr generate`: continuations from a model on a server, for models too large to load."""

from dataclasses import asdict
from pathlib import Path

from jsonargparse import ArgumentParser

from cudr.causality.decoding import Decoding
from cudr.causality.generation.journal import RUN_DESCRIPTION, Journal
from cudr.causality.generation.output_tables import CONTINUATIONS, continuation_rows, print_samples
from cudr.causality.generation.served import Requests, served_continuations
from cudr.commands.options import add_endpoint_options, add_overwrite
from cudr.commands.text_options import PARSER_MODE, as_typed
from cudr.console import say
from cudr.datamodules.causality import CausalityDataModule
from cudr.discourse.writers.endpoint import EndpointModel
from cudr.files.ownership import Outputs
from cudr.files.storage import exclusive, fingerprint
from cudr.files.tables import write_table

_DATA_CLASS = f"{CausalityDataModule.__module__}.{CausalityDataModule.__name__}"


def main(args: list[str]) -> None:
    parser = ArgumentParser(
        prog="cudr generate",
        description="Continue implicit-causality prompts through an OpenAI-compatible endpoint. "
        "`cudr predict --config generate --help` lists the --data options.",
        parser_mode=PARSER_MODE,
    )
    parser.add_argument("--config", action="config", help="a YAML file of these options")
    add_endpoint_options(parser, required=True)
    parser.add_argument("--model", required=True, help="the name by which the server knows it")
    parser.add_argument("--out", required=True, type=Path, help="the run's folder")
    add_overwrite(parser)
    parser.add_subclass_arguments(CausalityDataModule, "data")
    parser.add_class_arguments(Decoding, "decoding", instantiate=False)
    parser.set_defaults({"data": {"class_path": _DATA_CLASS}, "decoding.method": "greedy"})
    options = parser.parse_args(list(as_typed(args)))

    decoding = Decoding(**options.decoding.as_dict())
    data = CausalityDataModule(**options.data.init_args.as_dict())
    data.use_decoding(decoding)
    language = data.language_code(for_choices=False)
    requests = Requests.of(options.model, decoding, data.settings, language)
    bodies = [requests.body(stimulus, row) for row, stimulus in enumerate(data.stimuli)]
    model = EndpointModel(
        options.endpoint, options.model, options.key_variable, options.concurrency
    )
    run = {
        "stage": "generate",
        "model": options.model,
        "endpoint": model.identity,  # a digest, since an address may hold a secret
        "settings": {
            "language": language,
            "prompting": requests.prompting,
            "system_prompt": requests.system_prompt,
            "reply_begun": False,
            "decoding": asdict(decoding),
        },
        "data_fingerprint": fingerprint(bodies, [stimulus.cells for stimulus in data.stimuli]),
        "prompts": len(bodies),
    }
    names, job = [CONTINUATIONS, RUN_DESCRIPTION], {"command": "generate", **run}
    outputs = Outputs(options.out, names, job, options.overwrite, data.files)
    outputs.check()
    with exclusive(options.out):
        say(f"{len(bodies):,} prompts, language {language}, {requests.prompting} prompting.")
        journal = Journal(options.out, fingerprint(run))
        if decoding.method == "sample":
            requests.require_sampling(model)
        found = served_continuations(model, bodies, journal)
        origin = {"model": options.model, "prompting": requests.prompting}
        rows = continuation_rows(data.stimuli, found, origin)
        with journal.finishing(outputs, run) as scratch:
            write_table(scratch / CONTINUATIONS, list(rows[0]), rows)
    print_samples(rows)
    say(f"Wrote {options.out / CONTINUATIONS}")
